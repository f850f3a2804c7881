// What thimble-browser does inside a page: finding elements, and waiting. The other in_page files add to `thimble`.
// Timers and frames do not run in a frame that forbids scripts, so what is called in every frame must not wait.
{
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
  const twoFrames = () => nextFrame().then(nextFrame);
  const drawnIfKnown = () => matchMedia("(scripting: enabled)").matches && twoFrames();
  const otherTasksDone = () => Promise.race([scheduler.postTask(() => {}, { priority: "background" }), pause(100)]);
  const hooksSay = (question) => !dispatchEvent(new Event(question, { cancelable: true }));

  // Whether being drawn could make a page that has just loaded do more. Measuring it asks for its styles' files.
  const MOST_ELEMENTS = 2000;
  const waitsToBeDrawn = (element) =>
    element.matches("[loading=lazy], [autofocus], video, object, embed") ||
    element.shadowRoot ||
    element.checkVisibility() !== element.checkVisibility({ contentVisibilityAuto: true });
  const needsFrame = () => {
    const elements = document.querySelectorAll("*");
    if (hooksSay("thimble-hears-frames") || elements.length > MOST_ELEMENTS || location.hash) return true;
    document.documentElement?.getBoundingClientRect();
    return document.getAnimations().length > 0 || [...elements].some(waitsToBeDrawn);
  };
  let hasRested = false;

  // Returns once the page has drawn, if that matters, and has nothing due, or after 100 ms. What its frames have due
  // is not known.
  const comeToRest = async (hasFrames) => {
    const patience = performance.now() + 3000;
    while (hooksSay("thimble-starts-worker") && performance.now() < patience) await pause(10);
    const deadline = performance.now() + 100;
    let changed = false;
    const observer = new MutationObserver(() => (changed = true));
    observer.observe(document, { subtree: true, childList: true, characterData: true });
    do {
      changed = hasFrames || hooksSay("thimble-expects");
      if (changed || hasRested || needsFrame()) await nextFrame();
      hasRested = true;
      await otherTasksDone();
    } while ((changed || hooksSay("thimble-expects")) && performance.now() < deadline);
    observer.disconnect();
  };

  const oneLine = (text) => (text ?? "").replace(/\s+/g, " ").trim();

  // The document, and every open shadow root.
  const scopes = (scope = document) => {
    const all = [scope];
    for (const host of scope.querySelectorAll("*")) if (host.shadowRoot) all.push(...scopes(host.shadowRoot));
    return all;
  };
  const queryAll = (selector) => scopes().flatMap((scope) => [...scope.querySelectorAll(selector)]);

  // As the page is drawn: through slots, and out of shadow roots.
  const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host;
  const isWithin = (node, ancestor) => !!node && (node === ancestor || isWithin(parentOf(node), ancestor));

  const isVisible = (element) => {
    const box = element.getBoundingClientRect();
    return box.width > 0 && box.height > 0 && element.checkVisibility({ visibilityProperty: true });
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

  // By number, the elements that the page's text has named.
  const references = new Map();

  const matching = (selector) => {
    if (selector.startsWith("text=")) return withText(selector.slice("text=".length));
    const reference = /^\[?ref=(\d+)\]?$/.exec(selector);
    if (!reference) return queryAll(selector);
    return [references.get(Number(reference[1]))?.deref()].filter((element) => element?.isConnected);
  };

  // The first visible match, which thimble-browser can then ask for as `found`.
  const find = (selector) => (globalThis.thimble.found = matching(selector).find(isVisible));
  const exists = (selector) => (find(selector) ? true : null);

  globalThis.thimble = { run, pause, nextFrame, twoFrames, drawnIfKnown, hooksSay, comeToRest, oneLine, scopes, queryAll };
  Object.assign(globalThis.thimble, { parentOf, isWithin, isVisible, references, matching, find, exists });
}
