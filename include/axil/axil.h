// The whole public interface, except for the many small functions of nd.h.
#pragma once

#include "axil/arrays.h"
#include "axil/batcher.h"
#include "axil/dim.h"
#include "axil/error.h"
#include "axil/graph.h"
#include "axil/interrupt.h"
#include "axil/model.h"
#include "axil/ndarray.h"
#include "axil/pixels.h"
#include "axil/samples.h"
#include "axil/tensor.h"
#include "axil/tensor_type.h"
#include "axil/timing.h"
#include "axil/ui_log.h"
#include "axil/verify.h"
#include "axil/view.h"
