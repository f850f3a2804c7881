/* The names on NATS. %s is a host's name. packaging/nats/ lets each host use only its own. */
#pragma once

/* A host writes to these. */
#define SUBJECT_FROM_HOST "thimble.from.%s"
#define PRESENCE_BUCKET "THIMBLE_HOSTS"
#define PRESENCE_KEYS "$KV." PRESENCE_BUCKET "."

/* The service writes to these, which a host's stream queues for it. */
#define SUBJECT_FRAMES_QUEUED "thimble.for.%s.frames"
#define SUBJECT_OFFERS_QUEUED "thimble.for.%s.offers"

/* A host listens to these. */
#define SUBJECT_FRAMES "thimble.to.%s.frames"
#define SUBJECT_OFFERS "thimble.to.%s.offers"
#define SUBJECT_CONTROL "thimble.to.%s.control"

/* The service listens to these. */
#define SUBJECT_SERVICE_FRAMES "thimble.service.%s"
#define SUBJECT_SERVICE_PRESENCE "thimble.presence"
