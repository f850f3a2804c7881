// Preloaded into Node programs that would listen on every interface. They read their port straight after listen(), so
// the look-up of the address must not be left for later.
const dns = require("dns");
const { Server } = require("net");

const listen = Server.prototype.listen;

Server.prototype.listen = function (port, ...rest) {
  const lookup = dns.lookup;
  dns.lookup = (address, options, done) =>
    options.all ? done(null, [{ address, family: 4 }]) : (done ?? options)(null, address, 4);
  try {
    return listen.call(this, Number(port), "127.0.0.1", ...rest.filter((each) => typeof each === "function"));
  } finally {
    dns.lookup = lookup;
  }
};
