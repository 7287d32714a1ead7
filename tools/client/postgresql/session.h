/* A backend's client: its settings, and calls to it that can be cancelled. It has no thread,
 * except while it looks up a name. */
#ifndef SNOWGUN_POSTGRESQL_SESSION_H
#define SNOWGUN_POSTGRESQL_SESSION_H

#include <snowgun/snowgun.h>

typedef snowgun_result (*Attempt)(snowgun_client* client, void* context, snowgun_failure* failure);

void define_settings(void);

/* Raises the failure as an SQL error. */
void raise_failure(const snowgun_failure* failure);

/* Runs `attempt` on that stream's client. It returns only if that succeeds. */
void with_stream(const char* stream, uint64_t tenant, Attempt attempt, void* context);

#endif
