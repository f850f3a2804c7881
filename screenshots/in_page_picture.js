// Getting a page ready for its picture, measuring it, and putting it back as it was.
{
  const { thimble } = globalThis;
  const { bringIntoView, find, hooksSay, oneLine, parentOf, pause, queryAll, scopes, twoFrames } = thimble;

  const root = () => document.scrollingElement ?? document.documentElement;

  const undoing = [];
  const undoPicture = () => {
    while (undoing.length > 0) undoing.pop()();
  };

  const force = ({ style }, styles) => {
    for (const [name, value] of Object.entries(styles)) {
      const before = [style.getPropertyValue(name), style.getPropertyPriority(name)];
      undoing.push(() => style.setProperty(name, ...before));
      style.setProperty(name, value, "important");
    }
  };

  const keepScroll = (element) => {
    const place = { top: element.scrollTop, left: element.scrollLeft, behavior: "instant" };
    // Last of all, when the element can scroll again.
    undoing.unshift(() => element.scrollTo(place));
  };

  // Observers hear of a scroll after the frame that draws it, the newest last. The pause lets the page act on the news.
  const observersTold = async () => {
    let observer;
    const told = new Promise((resolve) => (observer = new IntersectionObserver(resolve)));
    observer.observe(document.documentElement);
    await Promise.race([told, pause(500)]);
    observer.disconnect();
    await pause(0);
  };

  const scrollsItself = (element) =>
    element !== root() &&
    element.scrollHeight > element.clientHeight + 8 &&
    /auto|scroll/.test(getComputedStyle(element).overflowY) &&
    // The body's overflow is the window's, unless the root element has its own.
    (element !== document.body || getComputedStyle(document.documentElement).overflowY !== "visible");

  // As the main pane of an app is.
  const isLarge = (element) => element.clientWidth * element.clientHeight > (innerWidth * innerHeight) / 4;
  const scrollingPanels = () => queryAll("*").filter((element) => isLarge(element) && scrollsItself(element));

  // A default margin around a body as tall as the screen is not worth the name of scrolling.
  const pageScrolls = () => root().scrollHeight > innerHeight + 32;

  const unfold = (panel, height = panel.scrollHeight) => {
    keepScroll(panel);
    force(panel, { "min-height": `${height}px` });
    for (let element = panel; element; element = parentOf(element)) {
      force(element, { height: "auto", "max-height": "none", "overflow-x": "visible", "overflow-y": "visible" });
      const pinned = /fixed|absolute/.test(getComputedStyle(element).position);
      if (pinned) force(element, { position: "absolute", bottom: "auto" });
    }
  };

  // Gives the height of a document that has more than it shows, else null.
  const unfoldDocument = () => {
    keepScroll(root());
    if (!pageScrolls()) scrollingPanels().forEach((panel) => unfold(panel));
    for (const lazy of queryAll("[loading=lazy]")) lazy.loading = "eager";
    const isSkipped = (element) => getComputedStyle(element).contentVisibility === "auto";
    if (root().scrollHeight > innerHeight * 1.5)
      for (const skipped of queryAll("*").filter(isSkipped)) force(skipped, { "content-visibility": "visible" });
    const locked = /hidden|clip/.test(getComputedStyle(document.documentElement).overflowY);
    return pageScrolls() && !locked ? root().scrollHeight : null;
  };

  // A frame is a panel too, but only its own document knows how much it holds.
  let heldByFrames = 0;
  const fitFrame = (frame, height) => {
    if (!isLarge(frame) || frame.scrolling === "no") return;
    if (!pageScrolls() || frame.clientHeight > innerHeight * 0.8)
      unfold(frame, height + frame.offsetHeight - frame.clientHeight);
    else heldByFrames = Math.max(heldByFrames, height - frame.clientHeight);
    undoing.push(() => (heldByFrames = 0));
  };

  // Passes over the page once, so that what loads or appears on scrolling does, and returns to the top.
  // True if that may have set anything off.
  const revealAll = async (limit) => {
    const height = root().scrollHeight;
    const hasLazy = queryAll("[loading=lazy]").length > 0;
    unfoldDocument();
    const deadline = performance.now() + 8000;
    const visit = async (top) => {
      if (top === scrollY) return;
      scrollTo({ top, behavior: "instant" });
      await observersTold();
    };
    const goesOn = (top) => top < Math.min(root().scrollHeight, limit) && performance.now() < deadline;
    const reveals = (hooksSay("thimble-hears-scrolling") || frames.length > 0) && goesOn(innerHeight);
    const moves = reveals || hasLazy || scrollY > 0;
    for (let top = innerHeight; reveals && goesOn(top); top += innerHeight) await visit(top);
    await visit(0);
    return moves || root().scrollHeight !== height;
  };

  const revealElement = (selector) => {
    keepScroll(root());
    return bringIntoView(selector);
  };

  // Ends whatever moves, so that the same page gives the same pixels.
  const holdStill = () => {
    for (const scope of scopes()) {
      const focused = scope.activeElement;
      if (focused?.matches(":read-write")) force(focused, { "caret-color": "transparent" });
      for (const animation of scope.getAnimations()) {
        if (animation.timeline !== document.timeline || animation.playbackRate === 0) continue;
        if (Number.isFinite(animation.effect?.getComputedTiming().endTime)) {
          animation.finish();
        } else {
          animation.cancel();
          undoing.push(() => animation.play());
        }
      }
    }
  };

  // Chromium draws a frame of another origin only where it is on or near the screen.
  const isForeign = () => {
    try {
      return !top.document;
    } catch {
      return true;
    }
  };

  const screenBox = () => [scrollX, scrollY, innerWidth, innerHeight].map(Math.round);

  // While the page is scrolled from frame to frame, what floats above it would be pictured at every stop.
  const hidings = [];
  const beginTour = () => {
    const floats = (element) => /fixed|sticky/.test(getComputedStyle(element).position);
    const covers = queryAll("*").filter((element) => floats(element) && !element.querySelector("iframe"));
    hidings.push(...covers.map((element) => element.animate({ opacity: [0, 0] }, { duration: 1, fill: "both" })));
    return screenBox();
  };

  const visitScreen = async ([left, top]) => {
    scrollTo({ left, top, behavior: "instant" });
    await twoFrames();
    return screenBox();
  };

  const endTour = (start) => {
    for (const hiding of hidings.splice(0)) hiding.cancel();
    return visitScreen(start);
  };

  const errorOverlay = () => {
    const panels = {
      "vite-error-overlay": ".window",
      "nextjs-portal": "[data-nextjs-dialog]", // the portal is on healthy pages too, for a badge
      "#webpack-dev-server-client-overlay": "body",
    };
    for (const [selector, panel] of Object.entries(panels)) {
      const host = document.querySelector(selector);
      const inside = host?.shadowRoot ?? host?.contentDocument;
      const text = oneLine(inside?.querySelector(panel)?.innerText);
      if (text) return text.slice(0, 600);
    }
    return null;
  };

  const summary = () => ({ title: oneLine(document.title).slice(0, 200), overlay: errorOverlay() });

  // The area to capture, in the page's pixels, and what else a reader should know. Null if `selector` finds nothing.
  // An element of a frame comes as its `box` on the screen.
  const measure = async ({ selector, box, fullPage }) => {
    const element = selector && find(selector);
    if (selector && !element) return null;
    await Promise.race([document.fonts.ready, pause(2000)]);
    holdStill();
    const { pageLeft, pageTop, width, height } = visualViewport;
    let area = { x: pageLeft, y: pageTop, width, height };
    box ??= element?.getBoundingClientRect();
    if (box) {
      area = { x: box.x + scrollX, y: box.y + scrollY, width: box.width, height: box.height };
    } else if (fullPage) {
      area = { x: 0, y: 0, width: Math.max(root().scrollWidth, width), height: Math.max(root().scrollHeight, height) };
    }
    const panels = element ? [element].filter(scrollsItself) : fullPage && !box ? scrollingPanels() : [];
    const fitsAcross = area.x >= pageLeft && area.x + area.width <= pageLeft + width;
    const fitsDown = area.y >= pageTop && area.y + area.height <= pageTop + height;
    return {
      ...area,
      ...summary(),
      onScreen: fitsAcross && fitsDown,
      hidden: Math.max(heldByFrames, ...panels.map((panel) => panel.scrollHeight - panel.clientHeight)),
      hasDateFields: queryAll("input:is([type^=date], [type=time], [type=month], [type=week])").length > 0,
      overflow: root().scrollWidth - root().clientWidth,
    };
  };

  // The scripts in fonts.html whose two letters are drawn alike, as the box that stands for a missing glyph.
  const missingFonts = () => {
    const draw = (letter) => {
      const context = document.createElement("canvas").getContext("2d");
      context.font = "48px sans-serif";
      context.fillText(letter, 10, 60);
      return context.canvas.toDataURL();
    };
    return [...document.querySelectorAll("[data-script]")]
      .filter((sample) => new Set([...sample.textContent].map(draw)).size === 1)
      .map((sample) => sample.dataset.script);
  };

  const setColumns = (widths) => {
    force(document.body, { "grid-template-columns": `${widths.join("px ")}px 200px` });
    force(document.documentElement, { width: "max-content" });
  };

  Object.assign(thimble, { undoPicture, unfoldDocument, fitFrame, revealAll, revealElement, holdStill, summary });
  Object.assign(thimble, { isForeign, screenBox, beginTour, visitScreen, endTour, measure, missingFonts, setColumns });
}
