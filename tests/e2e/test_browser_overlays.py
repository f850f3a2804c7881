"""The error overlays of real dev servers."""

import json

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]

NEXT = {
    "package.json": json.dumps(
        {"scripts": {"dev": "next dev"}, "dependencies": {"next": "^15", "react": "^19", "react-dom": "^19"}}
    ),
    ".thimble/dev": "NEXT_TELEMETRY_DISABLED=1 exec npm run dev",
    # Its check for a newer version has no switch.
    "next.config.js": """const real = fetch;
globalThis.fetch = (url, ...rest) => (/dist-tags/.test(url) ? Promise.reject(Error("off")) : real(url, ...rest));""",
    "app/layout.js": "export default ({ children }) => <html><body>{children}</body></html>;",
    # An error in a click's handler gets only a badge, so this one is in drawing.
    "app/page.js": """"use client";
import { useState } from "react";
export default function Page() {
  const [paid, pay] = useState(false);
  return <h1>Shop {paid && missing()}<button onClick={() => pay(true)}>Pay</button></h1>;
}
""",
}
WEBPACK = {
    "package.json": json.dumps(
        {
            "scripts": {"dev": "webpack serve --mode development"},
            "dependencies": {"webpack": "^5", "webpack-cli": "^6", "webpack-dev-server": "^5"},
        }
    ),
    "public/index.html": "<h1>Shop <button>Pay</button></h1><script src=/main.js></script>",
    "src/index.js": "document.querySelector('button').onclick = () => missing();\n",
}


@pytest.mark.parametrize(
    ("name", "files", "source"),
    [("webpack", WEBPACK, "src/index.js"), ("next", NEXT, "app/page.js")],
    ids=["webpack", "next"],
)
def test_an_overlay_makes_a_picture_broken(studio, name, files, source):
    studio.add_repo(name, files=files)
    healthy = studio.use(repo=name)
    thrown = studio.use(repo=name, steps=[{"action": "click", "selector": "text=Pay"}])
    studio.send(f"!run echo 'import \"./absent.js\";' >> {source}", name)
    unbuilt = studio.use(repo=name)
    assert healthy.tiles and "overlay" not in healthy.text, healthy.text
    for shot, cause in ((thrown, "missing is not defined"), (unbuilt, "absent.js")):
        assert cause in shot.text.partition("An error overlay covers the page")[2].partition("\n")[0], shot.text
        assert shot.seen and not shot.tiles
