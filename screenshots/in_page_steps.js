// The page's side of steps. A function gives null while its element is not there to be used, and is called again.
{
  const { thimble } = globalThis;
  const { exists, find, isVisible, isWithin, matching, nextFrame, oneLine } = thimble;

  const bringIntoView = (selector) => {
    find(selector)?.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    return exists(selector);
  };

  // The middle of the element, or of its first line if it wraps, unless something covers that.
  const freePoint = (element) => {
    const box = [...element.getClientRects()].find(({ width, height }) => width > 0 && height > 0);
    if (!box) return null;
    const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
    const hit = element.getRootNode().elementFromPoint(x, y);
    if (!hit || !(isWithin(hit, element) || isWithin(element, hit) || hit.closest("label")?.control === element))
      return null;
    return { x: x - visualViewport.offsetLeft, y: y - visualViewport.offsetTop };
  };

  const pointAt = async (selector) => {
    const element = find(selector);
    if (!element || element.matches(":disabled")) return null;
    for (const block of ["nearest", "center"]) {
      const { x, y } = element.getBoundingClientRect();
      element.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
      const moved = element.getBoundingClientRect();
      // The page may answer a scroll, with a header that appears, say.
      if (window === top && (moved.x !== x || moved.y !== y)) await nextFrame();
      const point = freePoint(element);
      if (point) return point;
    }
    return null;
  };

  const scrollToElement = ({ selector, smooth }) => {
    find(selector)?.scrollIntoView({ block: "start", behavior: smooth ? "smooth" : "instant" });
    return exists(selector);
  };

  // The element itself, the field that it labels, or the one that it wraps in a shadow root.
  const fieldOf = (element, kinds) =>
    element?.control ?? [...(element?.shadowRoot?.querySelectorAll(kinds) ?? [])].find(isVisible) ?? element;

  const announceChange = (field) => {
    field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
    field.dispatchEvent(new Event("change", { bubbles: true }));
  };

  // The inputs that take a value only in one form, with an example of it.
  const FORMS = {
    date: "2027-03-09",
    time: "14:30",
    "datetime-local": "2027-03-09T14:30",
    month: "2027-03",
    week: "2027-W10",
    color: "#15803d",
    range: "a number on its scale",
    number: "12.5",
  };

  const checkFits = (field, text) => {
    if (field.maxLength >= 0 && text.length > field.maxLength && !FORMS[field.type])
      throw new Error(`the field takes at most ${field.maxLength} characters`);
    if (!FORMS[field.type]) return;
    const trial = field.cloneNode();
    trial.value = text;
    const fits = {
      color: trial.value === text.toLowerCase(),
      range: text !== "" && Number(trial.value) === Number(text),
    };
    if (!(fits[field.type] ?? (trial.value !== "" || text === "")))
      throw new Error(`the ${field.type} field cannot take that text: give it like ${FORMS[field.type]}`);
  };

  // Focuses a field with its content selected, so that typing replaces it. One with a picker gets its value at once.
  const prepareField = ({ selector, text }) => {
    const field = (thimble.found = fieldOf(find(selector), "input, textarea, [contenteditable]"));
    if (!field || field.matches(":disabled") || field.readOnly) return null;
    const takesText = field.matches("input, textarea") && !/checkbox|radio|file|button|submit|reset/.test(field.type);
    if (!takesText && !field.isContentEditable) throw new Error("it is not a text field");
    checkFits(field, text);
    field.focus();
    if (FORMS[field.type] && field.type !== "number") {
      field.value = text;
      announceChange(field);
      return { takesKeys: false };
    }
    if (field.select) field.select();
    else getSelection().selectAllChildren(field);
    return { takesKeys: true };
  };

  const chooseOption = ({ selector, text }) => {
    const list = fieldOf(find(selector), "select");
    const option = [...(list?.options ?? [])].find(({ value, label }) => value === text || label === text);
    if (!option || list.matches(":disabled") || option.disabled) return null;
    list.scrollIntoView({ block: "nearest", behavior: "instant" });
    list.selectedIndex = option.index;
    announceChange(list);
    return true;
  };

  // A file field is often hidden behind a button, so it need not be visible. False for any other visible element.
  const isFileField = (selector) => {
    const fields = matching(selector).map((element) => element.control ?? element);
    const field = fields.find((element) => element.matches("input[type=file]:enabled"));
    if (!field) return exists(selector) && false;
    thimble.found = field;
    return true;
  };

  let dragStart = null;
  addEventListener("dragstart", (event) => (dragStart = event), true);
  const dragBegan = () => {
    const began = dragStart && !dragStart.defaultPrevented;
    dragStart = null;
    return began || null;
  };

  // The last click or Enter, and what became of the form that it may have tried to send.
  let attempt = null;
  const noteInvalid = (event) => attempt?.refusals.push({ event, field: event.target });
  const noteSubmit = () => (attempt = null);
  const noteAttempt = (event) => {
    if (!event.isTrusted || (event.type === "keydown" && event.key !== "Enter")) return;
    const path = event.composedPath();
    const submits = event.type === "keydown" || path.some((node) => node.form && /submit|image/.test(node.type));
    attempt = { path, submits, refusals: [] };
    // Neither event leaves a shadow root.
    for (const root of path.filter((node) => node === document || node instanceof ShadowRoot)) {
      root.addEventListener("invalid", noteInvalid, true);
      root.addEventListener("submit", noteSubmit, true);
    }
  };
  for (const type of ["click", "keydown"]) addEventListener(type, noteAttempt, true);

  // A script's checkValidity() causes the same event, but only the browser's own refusal moves the focus to the field.
  // A page that cancels the event shows a message of its own, which a picture can show.
  const stoppedForm = () => {
    const { path, submits, refusals = [] } = attempt ?? {};
    attempt = null;
    const { field } = refusals.find(({ event }) => !event.defaultPrevented) ?? {};
    if (!field) return null;
    const gotFocus = field.matches(":focus") && !path.some((node) => node === field || node.control === field);
    if (!gotFocus && !(submits && field.form && !field.form.noValidate)) return null;
    const selector = field.id ? `#${field.id}` : field.name ? `[name="${field.name}"]` : field.localName;
    const label = oneLine(field.labels?.[0]?.textContent ?? field.ariaLabel ?? field.placeholder).slice(0, 80);
    return `${selector}${label && ` (${label})`}, where the browser says "${field.validationMessage}"`;
  };

  Object.assign(thimble, { bringIntoView, pointAt, scrollToElement, prepareField, chooseOption });
  Object.assign(thimble, { isFileField, dragBegan, stoppedForm });
}
