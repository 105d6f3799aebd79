#include <cstdio>
#include <gputopo/report.hpp>

// NOLINTNEXTLINE(bugprone-exception-escape): it fails the test
int main(int, char** argv) {
  const std::string png =
      gputopo::render_report({{gputopo::load_measurement(argv[1])}}, gputopo::ReportFormat::png)
          .content;
  std::fwrite(png.data(), 1, png.size(), stdout);
}
