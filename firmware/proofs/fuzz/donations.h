/* What must hold of donations and of tenants' spaces, by books kept apart from the kernel's. */
#pragma once
#include "system.h"

/* Just after boot. */
void donations_begin(void);

/* `asked` is what a BH_CALL_TENANT_LOAD pointed at. */
void donations_audit_admission(const struct bh_tenant_request *asked, uint64_t number);
void donations_audit_unloading(uint64_t number, int64_t result);

/* After a call of anyone's. */
void donations_audit(const struct task *caller);

/* As a new Linux is about to boot. */
void donations_audit_restart(void);
