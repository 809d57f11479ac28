/* A TA's calls for objects, cryptography and storage. */
#include "services/tenant/os.h"

void library_prepare(void)
{
}

uint64_t library_call(struct app *app, uint64_t number, const uint64_t x[8])
{
    app_fail(app, "it made the unknown call %llu", (unsigned long long)number);
    return RESULT_NOT_SUPPORTED;
}

void library_forget(struct app *app)
{
}
