/* Who may call a function that takes ids. */
#ifndef SNOWGUN_POSTGRESQL_GRANTS_H
#define SNOWGUN_POSTGRESQL_GRANTS_H

#include <fmgr.h>

/* Returns only if the current role has been granted this function. PostgreSQL sees to that itself
 * once the extension is updated. Until then every role has EXECUTE, which nobody chose to give. */
void require_grant(FmgrInfo* function);

/* The same, for a function that is open to all and goes by the grants of another, which is beside
 * it in the extension's schema. */
void require_grant_of(FmgrInfo* function, const char* name, const Oid* types, int type_count);

#endif
