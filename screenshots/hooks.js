// Runs in every frame before the page's own scripts, and in their world.
{
  // With only loopback Chromium believes that it is offline, and data-fetching libraries then pause.
  Object.defineProperty(Navigator.prototype, "onLine", { get: () => true });

  // What the page has begun and the network does not show. Knowing of it, we need not wait on a page that has none.
  const SOON_MS = 100;
  const now = performance.now.bind(performance);
  const due = new Map();
  const expect = (key, ms) => {
    for (const [other, time] of due) if (due.size > 100 && time < now()) due.delete(other);
    if (ms <= SOON_MS) due.set(key, now() + ms);
  };
  const watch = (owner, name, see) => {
    if (!owner?.[name]) return;
    const seen = (result, parameters) => (see(result, parameters), result);
    owner[name] = new Proxy(owner[name], {
      apply: (target, self, parameters) => seen(Reflect.apply(target, self, parameters), parameters),
      construct: (target, parameters, kind) => seen(Reflect.construct(target, parameters, kind), parameters),
    });
  };

  for (const name of ["setTimeout", "setInterval"]) watch(window, name, (id, [, ms]) => expect(id, Number(ms) || 0));
  for (const name of ["clearTimeout", "clearInterval"]) watch(window, name, (_, [id]) => due.delete(id));
  const expectAnswer = () => expect("answer", SOON_MS);
  // A dev server's socket for reloading brings nothing to show.
  watch(window, "WebSocket", (_, [url, protocol]) => /hmr/.test(`${url} ${protocol}`) || expectAnswer());
  for (const name of ["EventSource", "Worker", "SharedWorker"]) watch(window, name, expectAnswer);
  for (const [kind, name] of [
    ["WebSocket", "send"],
    ["Worker", "postMessage"],
    ["IDBFactory", "open"],
    ["IDBDatabase", "transaction"],
    ["CacheStorage", "open"],
    ["Blob", "text"],
    ["Blob", "arrayBuffer"],
    ["FileReader", "readAsText"],
    ["FileReader", "readAsDataURL"],
    ["ServiceWorker", "postMessage"],
  ])
    watch(window[kind]?.prototype, name, expectAnswer);

  // A page whose API is a service worker shows nothing until that has started, which may take a while.
  let startingWorkers = 0;
  watch(window.ServiceWorkerContainer?.prototype, "register", async (registering) => {
    startingWorkers++;
    const registration = await registering.catch(() => null);
    const worker = registration?.installing ?? registration?.waiting;
    while (worker && !/activated|redundant/.test(worker.state))
      await new Promise((resolve) => worker.addEventListener("statechange", resolve, { once: true }));
    startingWorkers--;
    expectAnswer();
  });

  // A page that never hears of scrolling has nothing to reveal on it.
  let hearsScrolling = false;
  watch(IntersectionObserver.prototype, "observe", () => (hearsScrolling = true));
  watch(EventTarget.prototype, "addEventListener", (_, [type]) => (hearsScrolling ||= /^scroll(end)?$/.test(type)));

  let hearsFrames = false;
  watch(window, "requestAnimationFrame", () => (hearsFrames = true));
  watch(window, "requestIdleCallback", () => (hearsFrames = true));
  watch(ResizeObserver.prototype, "observe", () => (hearsFrames = true));

  // Events are all that the two worlds share. Cancelling one says yes to what in_page.js asks with it.
  const answer = (question, isSo) => addEventListener(question, (event) => isSo() && event.preventDefault());
  answer("thimble-expects", () => [...due.values()].some((time) => time + 4 > now()));
  answer("thimble-hears-scrolling", () => hearsScrolling || window.onscroll || document.onscroll);
  answer("thimble-hears-frames", () => hearsFrames || hearsScrolling);
  answer("thimble-starts-worker", () => startingWorkers > 0);
}
