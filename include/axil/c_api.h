// Axil for C, and for any language that can call C.
//
// A function that can fail returns null, or an error that the caller frees. It writes its last argument only
// if it succeeds. A handle or struct that comes through such an argument is the caller's to free, and freeing
// null does nothing. Any other pointer that Axil returns lives as long as the handle that it came from. A
// struct that the caller fills is only read, and only during the call. Text is UTF-8.
#pragma once

#include "axil/c/base.h"
#include "axil/c/generator.h"
#include "axil/c/graph.h"
#include "axil/c/model.h"
#include "axil/c/nd.h"
#include "axil/c/options.h"
#include "axil/c/quantize.h"
#include "axil/c/session.h"
#include "axil/c/tensor.h"
#include "axil/c/tensor_type.h"
#include "axil/c/ui_log.h"
#include "axil/c/value.h"
#include "axil/c/verify.h"
