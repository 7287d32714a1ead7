/* Who may call a function that takes ids. */
#ifndef SNOWGUN_POSTGRESQL_GRANTS_H
#define SNOWGUN_POSTGRESQL_GRANTS_H

#include <fmgr.h>

/* Returns only if the current role has been granted this function. PostgreSQL sees to that itself
 * once the extension is updated. Until then every role has EXECUTE, which nobody chose to give. */
void require_grant(FmgrInfo* function);

#endif
