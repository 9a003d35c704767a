// A graph is `width` chains side by side, each of `length` kernels that work on one word.
#include <memory>

#include "base/statistics.hpp"
#include "checks/harness/context.hpp"
#include "checks/launch/probe.hpp"
#include "os/stopwatch.hpp"

namespace gpuvet::checks {
namespace {

class ChainGraph {
 public:
  ChainGraph(const gpu::Stream& stream, unsigned length, unsigned width)
      : words(width, stream), stream_(stream), branches_(width - 1), length_(length) {}

  void capture() {
    words.forget();
    gpu::check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal), "capturing a graph");
    for (const auto& branch : branches_) branch.follow(stream_);
    for (unsigned chain = 0; chain <= branches_.size(); ++chain) {
      for (unsigned link = 0; link < length_; ++link) {
        ++value_;
        launch_probe(words.expect(chain, value_), value_, chain == 0 ? stream_ : branches_[chain - 1]);
      }
    }
    for (const auto& branch : branches_) stream_.follow(branch);
    cudaGraph_t graph = nullptr;
    gpu::check(cudaStreamEndCapture(stream_, &graph), "capturing a graph");
    graph_.reset(graph);
  }

  void instantiate() {
    cudaGraphExec_t executable = nullptr;
    gpu::check(cudaGraphInstantiateWithFlags(&executable, graph_.get(), 0), "instantiating a graph");
    executable_.reset(executable);
  }

  void upload() const {
    gpu::check(cudaGraphUpload(executable_.get(), stream_), "uploading a graph");
    stream_.wait();
  }

  void launch() const { gpu::check(cudaGraphLaunch(executable_.get(), stream_), "launching a graph"); }

  /// So that destroying the old one is not timed.
  void discard() {
    executable_.reset();
    graph_.reset();
  }

  ProbeWords words;

 private:
  const gpu::Stream& stream_;
  std::vector<gpu::Stream> branches_;
  unsigned length_;
  std::uint64_t value_ = 0;
  std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> graph_{nullptr, cudaGraphDestroy};
  std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)> executable_{nullptr, cudaGraphExecDestroy};
};

void measure_graph(Context& context, unsigned length, unsigned width) {
  ChainGraph graph(context.stream(), length, width);
  std::map<std::string, std::vector<double>> stages;
  const auto timed = [&](const char* stage, auto step) {
    const os::Stopwatch clock;
    (graph.*step)();
    stages[stage].push_back(1e6 * clock.seconds());
  };
  const auto build = [&] {
    graph.discard();
    timed("capture", &ChainGraph::capture);
    timed("instantiate", &ChainGraph::instantiate);
  };
  const auto build_and_upload = [&] {
    build();
    timed("upload", &ChainGraph::upload);
  };
  const auto launch = [&] { graph.launch(); };
  // A first launch uploads the graph itself, unless that has been done.
  const auto first = context.measure(graph.words.steps(build, launch), 3);
  const auto uploaded = context.measure(graph.words.steps(build_and_upload, launch), 3);
  const auto repeated = context.measure(graph.words.steps([] {}, launch));

  const Params shape{{"length", std::int64_t{length}}, {"width", std::int64_t{width}}};
  for (const auto& [stage, times] : stages) context.record(stage, median(times), uploaded.tally, shape);
  context.record("first_host", 1e6 * first.host_seconds, first.tally, shape);
  context.record("first_device", 1e6 * first.seconds, first.tally, shape);
  context.record("repeat_host", 1e6 * repeated.host_seconds, repeated.tally, shape);
  context.record("repeat_device", 1e6 * repeated.seconds, repeated.tally, shape);
}

void run_launch_graphs(Context& context) {
  for (const unsigned length : {10, 100, 1000}) {
    for (const unsigned width : {1, 4}) measure_graph(context, length, width);
  }
}

}  // namespace

Check launch_graphs() {
  CheckSpec spec{
      .id = "launch.graphs",
      .summary = "Capture, instantiation, upload, and first and repeated launch of graphs, by length and width",
      .level = Level::standard};
  for (const char* name :
       {"capture", "instantiate", "upload", "first_host", "first_device", "repeat_host", "repeat_device"}) {
    spec.metrics.push_back({name, "us", Better::lower});
  }
  return {spec, run_launch_graphs};
}

}  // namespace gpuvet::checks
