// clang-format off
#include <postgres.h>  /* first, as PostgreSQL requires */
// clang-format on

#include "tools/client/postgresql/grants.h"

#include <access/genam.h>
#include <access/htup_details.h>
#include <access/table.h>
#include <catalog/pg_extension.h>
#include <catalog/pg_proc.h>
#include <miscadmin.h>
#include <utils/acl.h>
#include <utils/array.h>
#include <utils/builtins.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
#include <utils/regproc.h>
#include <utils/rel.h>
#include <utils/syscache.h>

/* As the function's owner, or by a grant to any role but PUBLIC. */
static bool is_granted_by_name(Oid function, Oid role) {
  HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
  if (!HeapTupleIsValid(row)) elog(ERROR, "cache lookup failed for function %u", function);
  bool granted = has_privs_of_role(role, ((Form_pg_proc)GETSTRUCT(row))->proowner);
  bool is_default = false;
  const Datum list = SysCacheGetAttr(PROCOID, row, Anum_pg_proc_proacl, &is_default);
  if (!is_default) {
    const Acl* const acl = DatumGetAclP(list);
    for (int i = 0; !granted && i < ACL_NUM(acl); ++i) {
      const AclItem item = ACL_DAT(acl)[i];
      granted = item.ai_grantee != ACL_ID_PUBLIC && (ACLITEM_GET_PRIVS(item) & ACL_EXECUTE) != 0 &&
                has_privs_of_role(role, item.ai_grantee);
    }
  }
  ReleaseSysCache(row);
  return granted;
}

/* Version 1 of the extension left PostgreSQL's own grant to PUBLIC in place. */
static bool is_open_by_default(void) {
  Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
  ScanKeyData key;
  ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
              CStringGetDatum("snowgun"));
  SysScanDesc scan = systable_beginscan(extensions, ExtensionNameIndexId, true, NULL, 1, &key);
  HeapTuple row = systable_getnext(scan);
  bool is_open = true;
  if (HeapTupleIsValid(row)) {
    bool is_null = false;
    const Datum version =
        heap_getattr(row, Anum_pg_extension_extversion, RelationGetDescr(extensions), &is_null);
    is_open = strcmp(TextDatumGetCString(version), "1") == 0;
  }
  systable_endscan(scan);
  table_close(extensions, AccessShareLock);
  return is_open;
}

void require_grant(FmgrInfo* function) {
  /* Once for each place in a statement, as PostgreSQL checks EXECUTE. */
  if (function->fn_extra != NULL) return;
  if (!is_granted_by_name(function->fn_oid, GetUserId()) && is_open_by_default()) {
    const char* const name = format_procedure(function->fn_oid);
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("snowgun: permission denied for function %s, which now needs a grant", name),
            errhint("As a superuser, run: GRANT EXECUTE ON FUNCTION %s TO %s; "
                    "ALTER EXTENSION snowgun UPDATE;",
                    name, quote_identifier(GetUserNameFromId(GetUserId(), false))));
  }
  function->fn_extra = function;
}

void require_grant_of(FmgrInfo* function, const char* name, const Oid* types, int type_count) {
  if (function->fn_extra != NULL) return;
  const Oid other = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
                                    PointerGetDatum(buildoidvector(types, type_count)),
                                    ObjectIdGetDatum(get_func_namespace(function->fn_oid)));
  if (!OidIsValid(other)) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
            errmsg("snowgun: the extension's function %s has been renamed or moved", name));
  }
  if (!DatumGetBool(DirectFunctionCall2(has_function_privilege_id, ObjectIdGetDatum(other),
                                        CStringGetTextDatum("EXECUTE")))) {
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("snowgun: permission denied for function %s", format_procedure(other)));
  }
  function->fn_extra = function;
}
