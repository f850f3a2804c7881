#include "workspace/gateway/route.h"

bool route_fail_unreachable(GError **error, const char *host, uint16_t port, const char *cause)
{
    return fail(error, ERROR_UNAVAILABLE,
                "%s:%u is allowed, but could not be reached: %s" NEXT_STEP
                "Try again; if it fails again, the operator can check that the machine reaches it.",
                host, port, cause);
}

bool route_check_addresses(const AllowedHost *allowed, const Resolution *resolution, GError **error)
{
    for (size_t i = 0; i < resolution->count; i++) {
        const Address *address = &resolution->addresses[i];
        const char *objection = address_objection(address, allowed->internal);
        if (!objection)
            continue;
        fail(error, ERROR_HOST_NOT_ALLOWED, "%s:%u has %s", allowed->host, allowed->port, objection);
        if (address_objection(address, true))
            return fail_next_step(error, "No server can have such an address: check the name.");
        return fail_next_step(error,
                              "If it is your own server, an admin can allow it with "
                              "`thimble network allow %s:%u --internal`.",
                              allowed->host, allowed->port);
    }
    return true;
}

static void set_route(Route *route, const Resolution *resolution, uint16_t port, bool through_proxy)
{
    *route = (Route){.count = resolution->count, .through_proxy = through_proxy};
    for (size_t i = 0; i < route->count; i++) {
        route->addresses[i] = resolution->addresses[i];
        address_set_port(&route->addresses[i], port);
    }
}

/* The addresses that were checked are the ones connected to, so a second answer from DNS changes nothing. */
static bool route_directly(const AllowedHost *allowed, const Resolution *resolution, Route *route, GError **error)
{
    if (!resolution || !route_check_addresses(allowed, resolution, error))
        return false;
    if (resolution->count == 0)
        return route_fail_unreachable(error, allowed->host, allowed->port, resolution->failure);
    set_route(route, resolution, allowed->port, false);
    return true;
}

static bool route_by_proxy(const Proxy *proxy, const AllowedHost *allowed, Resolve resolve, Route *route,
                           GError **error)
{
    /* Behind a proxy, outside names often do not resolve at all. Then only the proxy can judge the address. */
    if (!allowed->internal) {
        const Resolution *target = resolve(allowed->host);
        if (!target || !route_check_addresses(allowed, target, error))
            return false;
    }
    const Resolution *resolution = resolve(proxy->host);
    if (!resolution)
        return false;
    if (resolution->count == 0)
        return route_fail_unreachable(error, allowed->host, allowed->port, "the machine's proxy has no address");
    set_route(route, resolution, proxy->port, true);
    return true;
}

bool route_find(const Gateway *gateway, const char *host, uint16_t port, Resolve resolve, Route *route, GError **error)
{
    const AllowedHost *allowed = allowlist_find(&gateway->allowed, host, port);
    if (!allowed)
        return gateway_fail_unlisted(error, host, port);
    if (allowed->pinned)
        return route_directly(allowed, &(Resolution){.addresses = {allowed->address}, .count = 1}, route, error);
    if (gateway->proxy_fault) {
        g_propagate_error(error, g_error_copy(gateway->proxy_fault));
        return false;
    }
    if (proxy_carries(gateway->proxy, host, port))
        return route_by_proxy(gateway->proxy, allowed, resolve, route, error);
    return route_directly(allowed, resolve(host), route, error);
}
