#include "axil/c/base.h"

const char* axil_version() { return AXIL_VERSION; }
