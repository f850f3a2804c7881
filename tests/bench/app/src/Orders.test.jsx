import { cleanup, fireEvent, render, screen } from "@testing-library/react";
import { afterEach, expect, test } from "vitest";
import { Orders } from "./Orders.jsx";

afterEach(cleanup);

test.each(Array.from({ length: 40 }, (_, index) => index + 1))("ships one of %i orders", (count) => {
  render(<Orders count={count} />);
  fireEvent.click(screen.getByText("Ship one"));
  expect(screen.queryAllByRole("listitem")).toHaveLength(count - 1);
});
