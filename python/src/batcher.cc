#include "axil/batcher.h"

#include <nanobind/stl/optional.h>

#include "base/error.h"
#include "convert.h"

namespace axil::python {
namespace {

void construct_batcher(Batcher* self, const Model& model, int64_t max_batch, double max_wait,
                       size_t max_bytes) {
  new (self) Batcher(model, {max_batch, std::chrono::duration<double>(max_wait), max_bytes});
}

nb::dict run_in_batch(const Batcher& batcher, nb::handle given, std::optional<double> timeout,
                      nb::handle cancel) {
  const Inputs inputs = to_inputs(batcher.model().inputs(), given);
  const Outputs outputs = without_gil([&] { return batcher.run(inputs); }, timeout, cancel);
  return from_outputs(batcher.model().outputs(), outputs);
}

/// The Error that is being handled, as an object of the class that would have been raised.
nb::object current_error() {
  try {
    return nb::cpp_function([error = std::current_exception()] { std::rethrow_exception(error); })();
  } catch (const nb::python_error& raised) {
    return nb::borrow(raised.value());
  }
}

nb::list run_each(const Batcher& batcher, const nb::iterable& given, std::optional<double> timeout,
                  nb::handle cancel) {
  nb::list results;
  std::vector<Inputs> requests;
  std::vector<size_t> places;
  for (const nb::handle request : given) {
    try {
      requests.push_back(to_inputs(batcher.model().inputs(), request));
      places.push_back(results.size());
      results.append(nb::none());
    } catch (const Error&) {
      results.append(current_error());
    }
  }
  auto futures = without_gil([&] { return batcher.run_each(requests); }, timeout, cancel);
  for (size_t i = 0; i < futures.size(); ++i) {
    try {
      results[places[i]] = from_outputs(batcher.model().outputs(), futures[i].get());
    } catch (const Error&) {
      results[places[i]] = current_error();
    }
  }
  return results;
}

}  // namespace

void bind_batcher(nb::module_& module) {
  const BatchOptions defaults;
  nb::class_<Batcher>(module, "Batcher",
                      "Joins requests into batches. Each gets the result that it would get alone.")
      .def("__init__", construct_batcher, nb::arg("model"), nb::arg("max_batch") = defaults.max_batch,
           nb::arg("max_wait") = defaults.max_wait.count(), nb::arg("max_bytes") = defaults.max_bytes)
      .def("run", run_in_batch, nb::arg("inputs") = nb::none(), nb::kw_only(),
           nb::arg("timeout") = nb::none(), nb::arg("cancel") = nb::none(),
           "As Model.run, in a batch with the requests of other threads.")
      .def("run_each", run_each, nb::arg("requests"), nb::kw_only(), nb::arg("timeout") = nb::none(),
           nb::arg("cancel") = nb::none(),
           "Runs many requests in batches. Returns the outputs of each, or the Error that refused it.");
}

}  // namespace axil::python
