#include <fmt/format.h>

#include "base/markup.hpp"
#include "formats/diagram/diagram.hpp"
#include "report/outputs.hpp"

namespace gputopo {
namespace {

constexpr std::string_view page_head = R"html(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; font-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1b1f24; background: #fff; margin: 2rem auto; padding: 0 1.5rem; max-width: 80rem; }
h1 { font-size: 1.6rem; }
h1, h2, li { overflow-wrap: anywhere; }
h2 { display: inline; font-size: 1.1rem; }
details { border-top: 1px solid #d0d7de; padding: .6rem 0; }
summary { cursor: pointer; }
.findings { border-collapse: collapse; margin: .6rem 0; width: 100%; }
.findings caption { font-weight: bold; text-align: left; overflow-wrap: anywhere; }
.findings th, .findings td { border-top: 1px solid #eaeef2; padding: .3rem .8rem .3rem 0; text-align: left; vertical-align: top; }
.findings td { min-width: 6rem; overflow-wrap: anywhere; }
.findings .fail th { color: #b3001b; }
.findings .warn th { color: #8a5a00; }
figure { margin: 1rem 0; overflow-x: auto; }
figure > svg { max-width: 100%; height: auto; }
figure.hosts > svg { width: 100%; }
.cell:hover, .cell:focus { outline: 2px solid #d6006e; outline-offset: -1px; }
#tip { position: fixed; max-width: min(30rem, 90vw); padding: .5rem .7rem; border-radius: 4px; background: #1b1f24; color: #fff; font-size: 13px; white-space: pre-line; overflow-wrap: anywhere; pointer-events: none; }
#tip::first-line { font-weight: bold; }
</style>
)html";

// Tab stops once in a figure and the arrows move within it, since a figure has thousands of cells.
constexpr std::string_view page_tail = R"html(<div id="tip" role="tooltip" hidden></div>
<script>
const tip = document.getElementById('tip');
let described = null;
function describe(cell) {
  described?.removeAttribute('aria-describedby');
  described = cell?.matches?.('.cell') ? cell : null;
  tip.hidden = !described;
  if (!described) return;
  cell.setAttribute('aria-describedby', 'tip');
  tip.textContent = cell.dataset.tip;
  tip.style.left = '0';
  const box = cell.getBoundingClientRect();
  const below = box.bottom + tip.offsetHeight + 6 < innerHeight;
  tip.style.left = Math.max(0, Math.min(box.left, innerWidth - tip.offsetWidth - 20)) + 'px';
  tip.style.top = Math.max(0, below ? box.bottom + 6 : box.top - tip.offsetHeight - 6) + 'px';
}
function neighbour(cell, [right, down]) {
  const from = cell.getBoundingClientRect();
  let nearest = null, least = Infinity;
  for (const other of cell.closest('figure').querySelectorAll('.cell')) {
    const to = other.getBoundingClientRect(), x = to.x - from.x, y = to.y - from.y;
    const along = x * right + y * down, cost = along + 20 * Math.abs(x * down + y * right);
    if (along > 1 && cost < least) [nearest, least] = [other, cost];
  }
  return nearest;
}
const arrows = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};
for (const figure of document.querySelectorAll('figure')) {
  figure.querySelectorAll('.cell').forEach((cell, i) => { cell.tabIndex = i ? -1 : 0; });
}
addEventListener('mouseover', event => describe(event.target));
addEventListener('focusin', event => describe(event.target));
addEventListener('focusout', () => describe(null));
addEventListener('scroll', () => describe(described), true);
addEventListener('keydown', event => {
  if (event.key === 'Escape') describe(null);
  if (!arrows[event.key] || !event.target.matches('.cell')) return;
  event.preventDefault();
  const next = neighbour(event.target, arrows[event.key]);
  if (!next) return;
  event.target.closest('figure').querySelector('.cell[tabindex="0"]').tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
});
</script>
</body>
</html>
)html";

std::string list_markup(std::span<const std::string> lines) {
  std::string items;
  for (const std::string& line : lines) items += "<li>" + escape_markup(line) + "</li>\n";
  return items.empty() ? "" : "<ul>\n" + items + "</ul>\n";
}

}  // namespace

PageSection figure_section(std::string heading, const Figure& figure) {
  if (figure.panels.empty()) return {std::move(heading)};
  const bool of_hosts = std::holds_alternative<HostPanel>(figure.panels.front());
  const std::string opening = of_hosts ? "<figure class=\"hosts\">" : "<figure>";
  return {std::move(heading), opening + figure_svg(figure, true) + "</figure>\n"};
}

PageSection list_section(std::string heading, const std::vector<std::string>& lines) {
  return {std::move(heading), list_markup(lines)};
}

PageSection machine_section(const Topology& topology, Spelling spelling) {
  return {"Machine: " + topology.name(), "<figure>" + machine_svg(topology) + "</figure>\n" +
                                             list_markup(worded(topology.notes(), spelling))};
}

std::string html_page(const std::string& title, const std::vector<PageSection>& sections) {
  // A large machine's page has tens of megabytes, and growing it would copy them several times.
  std::size_t size = page_head.size() + page_tail.size();
  for (const PageSection& section : sections) size += section.markup.size() + 1024;
  std::string page(page_head);
  page.reserve(size);
  page += fmt::format("<title>{0}</title>\n</head>\n<body>\n<h1>{0}</h1>\n", escape_markup(title));
  for (const PageSection& section : sections) {
    if (section.markup.empty()) continue;
    page += fmt::format("<details{}>\n<summary><h2>{}</h2></summary>\n",
                        section.folded ? "" : " open", escape_markup(section.heading));
    page += section.markup;
    page += "</details>\n";
  }
  page += page_tail;
  return page;
}

}  // namespace gputopo
