// node http2_front.mjs CERTIFICATE KEY PORT: speaks HTTP/2 on loopback, passes each request on to PORT, and prints its own.
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { createSecureServer } from "node:http2";

const [cert, key, port] = process.argv.slice(2);
const own = /^(:|connection$|keep-alive$|transfer-encoding$)/;
const passed = (headers) => Object.fromEntries(Object.entries(headers).filter(([name]) => !own.test(name)));

const server = createSecureServer({ cert: readFileSync(cert), key: readFileSync(key) }, (asked, reply) => {
  const options = { host: "127.0.0.1", port, method: asked.method, path: asked.url, headers: passed(asked.headers) };
  const onward = request({ ...options, agent: false }, (answer) => {
    reply.writeHead(answer.statusCode, passed(answer.headers));
    answer.pipe(reply);
  });
  asked.pipe(onward).on("error", () => reply.destroy());
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
