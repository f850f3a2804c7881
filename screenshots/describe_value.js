// A script's value as text. JSON, which would show an element, a map or a set as {}, and would refuse a cycle.
const describe = async (promised, limit) => {
  const within = [];
  function plain(_, value) {
    if (value instanceof Node) return value.outerHTML ?? value.textContent;
    if (value instanceof Error || typeof value === "bigint" || typeof value === "function") return String(value);
    if (typeof value !== "object" || value === null) return value;
    within.length = within.indexOf(this) + 1;
    if (within.includes(value)) return "(circular)";
    within.push(Symbol.iterator in value && !Array.isArray(value) ? [...value] : value);
    return within.at(-1);
  }
  const value = await promised;
  return (typeof value === "string" ? value : String(JSON.stringify(value, plain))).slice(0, limit);
};
