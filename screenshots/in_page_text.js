// A frame as text: its accessibility tree, one line to a node. The roles and names are Chromium's own.
{
  const { thimble } = globalThis;
  const { find, oneLine, references } = thimble;

  const words = (list) => new Set(list.split(" "));
  // These give no line, only their content.
  const UNNAMED_ROLES = words(
    "generic none presentation paragraph strong emphasis code time mark subscript superscript rowgroup " +
      "sectionheader sectionfooter",
  );
  const USABLE_ROLES = words(
    "button link textbox searchbox combobox listbox option checkbox radio switch slider spinbutton tab menuitem " +
      "menuitemcheckbox menuitemradio treeitem",
  );
  const ARIA_STATES = words("checked selected expanded pressed current invalid disabled");
  const MAX_NAME = 200;
  const MAX_OPTIONS = 30;

  const numbers = new WeakMap();

  const childrenOf = (element) => {
    const assigned = element.assignedNodes?.() ?? [];
    if (element.localName === "details" && !element.open) return element.querySelectorAll(":scope > summary");
    return assigned.length > 0 ? assigned : (element.shadowRoot ?? element).childNodes;
  };

  const quote = (text) => JSON.stringify(oneLine(text).slice(0, MAX_NAME));

  const valueOf = (field) => {
    if (field.localName === "select") return [...field.selectedOptions].map(({ label }) => label).join(", ");
    if (!field.matches("input, textarea") || /checkbox|radio|button|submit|reset/.test(field.type)) return "";
    return field.type === "password" ? "•".repeat(field.value.length) : field.value;
  };

  const statesOf = (element) => {
    const states = ["checked", "disabled", "required", "focus"].filter((state) => element.matches(`:${state}`));
    for (const state of ARIA_STATES) {
      const value = element.getAttribute(`aria-${state}`);
      if (value && value !== "false") states.push(value === "true" ? state : `${state}=${value}`);
    }
    if (element.localName === "input" && !/text|checkbox|radio|button|submit/.test(element.type))
      states.push(`type=${element.type}`);
    if (valueOf(element)) states.push(`value=${quote(valueOf(element))}`);
    if (element.localName === "select")
      states.push(`options=${JSON.stringify([...element.options].slice(0, MAX_OPTIONS).map(({ label }) => label))}`);
    if (element.matches("a[href]")) states.push(`href=${quote(element.getAttribute("href"))}`);
    return states;
  };

  // Pages make plain elements clickable too, and then show a hand over them.
  const isUsable = (element, role, style, outerStyle) =>
    USABLE_ROLES.has(role) ||
    element.matches("input, summary, [draggable=true], [onclick], [contenteditable]:read-write") ||
    (style.cursor === "pointer" && outerStyle?.cursor !== "pointer");

  // References count on from `next`, so that none is used twice in a page's frames, or for a later page.
  const outline = ({ selector, next, limit }) => {
    const start = selector ? find(selector) : (document.body ?? document.documentElement);
    if (!start || innerWidth * innerHeight === 0) return null;
    const deadline = performance.now() + 10000;
    const lines = [];
    let [room, run, cut] = [limit, "", false];

    const referenceTo = (element) => {
      if (!numbers.has(element)) {
        references.set(next, new WeakRef(element));
        numbers.set(element, next++);
      }
      return `[ref=${numbers.get(element)}]`;
    };
    const add = (depth, line) => {
      lines.push("  ".repeat(depth) + line.slice(0, Math.max(room, 0)));
      room -= 2 * depth + line.length + 1;
    };
    const endRun = (depth) => {
      if (oneLine(run)) add(depth, oneLine(run));
      run = "";
    };

    const visitContent = (element, depth, style) => {
      for (const child of childrenOf(element)) {
        if ((cut ||= room < run.length || performance.now() > deadline)) break;
        if (child.nodeType === Node.ELEMENT_NODE) visit(child, depth, style);
        else if (child.nodeType === Node.TEXT_NODE && style.visibility === "visible")
          run += child.data.replace(/\s+/g, " ");
      }
    };

    const visit = (element, depth, outerStyle) => {
      const style = getComputedStyle(element);
      if (style.display === "none" || element.ariaHidden === "true" || element.localName === "noscript") return;
      const role = element.computedRole ?? "";
      const usable = style.visibility === "visible" && isUsable(element, role, style, outerStyle);
      if (!usable && (!role || UNNAMED_ROLES.has(role) || style.visibility !== "visible")) {
        const breaks = !/^(inline|contents)$/.test(style.display) || element.localName === "br";
        if (breaks) endRun(depth);
        visitContent(element, depth, style);
        return breaks && endRun(depth);
      }
      endRun(depth);
      const name = oneLine(element.computedName);
      const kind = role && !UNNAMED_ROLES.has(role) ? role : element.localName;
      const parts = [kind, name && quote(name), ...statesOf(element), usable && referenceTo(element)];
      add(depth, `- ${parts.filter(Boolean).join(" ")}`);
      if (element.matches("select, textarea, svg, iframe")) return;
      const first = lines.length;
      visitContent(element, depth + 1, style);
      endRun(depth + 1);
      // Content that only repeats the name.
      const content = lines.slice(first).join("");
      if (name.length <= MAX_NAME && content.replace(/\s/g, "") === name.replace(/\s/g, "")) lines.length = first;
    };

    visit(start, 0);
    endRun(0);
    return { text: lines.join("\n"), next, cut: cut || room < 0 };
  };

  thimble.outline = outline;
}
