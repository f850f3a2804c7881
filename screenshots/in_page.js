// What thimble-browser does inside a page. Each call wraps this file in a block, so nothing leaks into the page.

// Only a plain string is sure to survive the trip out of the page.
const run = async (task, argument) => {
  try {
    return await task(argument);
  } catch (error) {
    throw String(error.message);
  }
};

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const nextFrame = () => Promise.race([new Promise((resolve) => requestAnimationFrame(resolve)), pause(500)]);
// Observers hear of a scroll after the frame that draws it, the newest last. The pause lets the page act on the news.
const observersTold = async () => {
  let observer;
  const told = new Promise((resolve) => (observer = new IntersectionObserver(resolve)));
  observer.observe(document.documentElement);
  await Promise.race([told, pause(500)]);
  observer.disconnect();
  await pause(0);
};
const root = () => document.scrollingElement ?? document.documentElement;
const oneLine = (text) => (text ?? "").replace(/\s+/g, " ").trim();
const force = (element, styles) =>
  Object.entries(styles).forEach(([name, value]) => element.style.setProperty(name, value, "important"));

// Looks inside open shadow roots too.
const queryAll = (selector, scope = document) => [
  ...scope.querySelectorAll(selector),
  ...[...scope.querySelectorAll("*")].flatMap((host) => (host.shadowRoot ? queryAll(selector, host.shadowRoot) : [])),
];

const isVisible = (element) => {
  const box = element.getBoundingClientRect();
  return box.width > 0 && box.height > 0 && getComputedStyle(element).visibility === "visible";
};

// The innermost elements that show the words: exact matches first, and among those the ones that can be pressed.
const withText = (words) => {
  const wanted = oneLine(words).toLowerCase();
  const shown = (element) => oneLine(element.matches("input") ? element.value : element.textContent).toLowerCase();
  const holds = (element) => shown(element).includes(wanted) && isVisible(element);
  const rank = (element) => 2 * (shown(element) === wanted) + !!element.closest("button, a, input, [role=button]");
  return queryAll("*")
    .filter((element) => holds(element) && ![...element.children].some(holds))
    .sort((first, second) => rank(second) - rank(first));
};

const find = (selector) =>
  (selector.startsWith("text=") ? withText(selector.slice(5)) : queryAll(selector)).find(isVisible);

// The middle of the element, brought on screen, or null while there is none that can be used.
const pointAt = async (selector) => {
  const element = find(selector);
  if (!element || element.disabled) return null;
  element.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  for (const attempt of ["where it is", "centred"]) {
    await nextFrame();
    const box = element.getBoundingClientRect();
    const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
    const hit = element.getRootNode().elementFromPoint(x, y);
    if (hit && (element.contains(hit) || hit.contains(element) || hit.closest("label")?.control === element)) {
      const { offsetLeft, offsetTop } = visualViewport;
      return { x: x - offsetLeft, y: y - offsetTop };
    }
    if (attempt !== "centred") element.scrollIntoView({ block: "center", behavior: "instant" });
  }
  return null;
};

const exists = (selector) => (find(selector) ? true : null);

const scrollToElement = (selector) => {
  find(selector)?.scrollIntoView({ block: "start", behavior: "instant" });
  return exists(selector);
};

// Focuses a field with its content selected, so that typing replaces it.
const focusField = (selector) => {
  const found = find(selector);
  const field = found?.control ?? found;
  if (!field || field.disabled) return null;
  if (!field.isContentEditable && !field.matches("input, textarea")) throw new Error("it is not a text field");
  field.focus();
  if (field.select) field.select();
  else getSelection().selectAllChildren(field);
  return true;
};

const chooseOption = ({ selector, text }) => {
  const list = find(selector);
  const option = [...(list?.options ?? [])].find(({ value, label }) => value === text || label === text);
  if (!option) return null;
  list.value = option.value;
  for (const type of ["input", "change"]) list.dispatchEvent(new Event(type, { bubbles: true }));
  return true;
};

const scrollsItself = (element) =>
  element !== root() &&
  element.scrollHeight > element.clientHeight + 8 &&
  /auto|scroll/.test(getComputedStyle(element).overflowY) &&
  // The body's overflow is the window's, unless the root element has its own.
  (element !== document.body || getComputedStyle(document.documentElement).overflowY !== "visible");

// Those that take up much of the screen, as the main pane of an app does.
const scrollingPanels = () =>
  [...document.querySelectorAll("body, body *")].filter(
    (element) => element.clientWidth * element.clientHeight > (innerWidth * innerHeight) / 4 && scrollsItself(element),
  );

const unfold = (panel) => {
  force(panel, { "min-height": `${panel.scrollHeight}px` });
  for (let element = panel; element; element = element.parentElement) {
    force(element, { height: "auto", "max-height": "none", overflow: "visible" });
    const pinned = /fixed|absolute/.test(getComputedStyle(element).position);
    if (pinned) force(element, { position: "absolute", bottom: "auto" });
  }
};

// Passes over the page once, so that what loads or appears on scrolling does, and returns to the top.
const revealAll = async (limit) => {
  // A default margin around a body as tall as the screen is not worth the name of scrolling.
  if (root().scrollHeight <= innerHeight + 32) scrollingPanels().forEach(unfold);
  for (const lazy of document.querySelectorAll("[loading=lazy]")) lazy.loading = "eager";
  const deadline = performance.now() + 8000;
  const visit = async (top) => {
    if (top === scrollY) return;
    scrollTo({ top, behavior: "instant" });
    await observersTold();
  };
  const goesOn = (top) => top < Math.min(root().scrollHeight, limit) && performance.now() < deadline;
  for (let top = innerHeight; goesOn(top); top += innerHeight) await visit(top);
  await visit(0);
};

const revealElement = async (selector) => {
  find(selector)?.scrollIntoView({ block: "nearest", behavior: "instant" });
  await observersTold();
  return exists(selector);
};

// Ends whatever moves, so that the same page gives the same pixels.
const holdStill = async () => {
  await Promise.race([document.fonts.ready, pause(2000)]);
  if (document.activeElement?.style) force(document.activeElement, { "caret-color": "transparent" });
  for (const animation of document.getAnimations()) {
    if (animation.timeline !== document.timeline || animation.playbackRate === 0) continue;
    if (Number.isFinite(animation.effect?.getComputedTiming().endTime)) animation.finish();
    else animation.cancel();
  }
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

// The area to capture, in the page's pixels, and what else a reader should know. Null if `selector` finds nothing.
const measure = async ({ selector, fullPage }) => {
  const element = selector && find(selector);
  if (selector && !element) return null;
  await holdStill();
  const { pageLeft, pageTop, width, height } = visualViewport;
  let area = { x: pageLeft, y: pageTop, width, height };
  if (element) {
    const box = element.getBoundingClientRect();
    area = { x: box.left + scrollX, y: box.top + scrollY, width: box.width, height: box.height };
  } else if (fullPage) {
    area = { x: 0, y: 0, width: Math.max(root().scrollWidth, width), height: Math.max(root().scrollHeight, height) };
  }
  const panels = element ? [element].filter(scrollsItself) : fullPage ? scrollingPanels() : [];
  const fitsAcross = area.x >= pageLeft && area.x + area.width <= pageLeft + width;
  const fitsDown = area.y >= pageTop && area.y + area.height <= pageTop + height;
  return {
    ...area,
    onScreen: fitsAcross && fitsDown,
    hidden: Math.max(0, ...panels.map((panel) => panel.scrollHeight - panel.clientHeight)),
    overflow: root().scrollWidth - root().clientWidth,
    title: oneLine(document.title).slice(0, 200),
    overlay: errorOverlay(),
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
