import Button from "@mui/material/Button";
import List from "@mui/material/List";
import ListItem from "@mui/material/ListItem";
import { useState } from "react";

export function Orders({ count }) {
  const [open, setOpen] = useState(count);
  return (
    <>
      <Button onClick={() => setOpen(open - 1)}>Ship one</Button>
      <List>
        {Array.from({ length: open }, (_, index) => (
          <ListItem key={index}>Order {index + 1}</ListItem>
        ))}
      </List>
    </>
  );
}
