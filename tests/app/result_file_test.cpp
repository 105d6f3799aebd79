#include "result_file.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <set>
#include <thread>

namespace gputopo::app {
namespace {

TEST(ResultFile, RunsThatSaveAtOnceLeaveJustTheirLastResults) {
  const Measurement sample =
      load_measurement(GPUTOPO_SOURCE_DIR "/tests/fixtures/results/pairs.csv");
  for (int trial = 0; trial < 10; ++trial) {
    std::string folder = testing::TempDir() + "gputopo-XXXXXX";
    ASSERT_NE(::mkdtemp(folder.data()), nullptr);
    std::vector<std::jthread> runs;
    for (const std::string name : {"a", "b", "c", "d"}) {
      runs.emplace_back([&, name] {
        ResultFile file(folder + "/node.json", false);
        Measurement measurement = sample;
        for (const char* stage : {" begun", " half", " done", " done"}) {
          measurement.tool = name + stage;
          file.save(measurement);
        }
      });
    }
    runs.clear();
    std::multiset<std::string> left;
    for (const auto& entry : std::filesystem::directory_iterator(folder))
      left.insert(load_measurement(entry.path()).tool);
    std::filesystem::remove_all(folder);
    EXPECT_EQ(left, (std::multiset<std::string>{"a done", "b done", "c done", "d done"}));
  }
}

}  // namespace
}  // namespace gputopo::app
