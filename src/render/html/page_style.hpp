// The style sheet of every page.
#pragma once

#include <string_view>

namespace gpuvet::render {

constexpr std::string_view page_style = R"css(
:root { color-scheme: light dark; --ink: #1b1f24; --dim: #59636e; --page: #fff; --line: #d1d9e0; --panel: #f4f6f8;
  --pass: #18702f; --warn: #8a5a00; --fail: #c4202b; --c0: #0a62c9; --c1: #c25100; --c2: #18702f; --c3: #8646d6; --c4: #b3267a; --c5: #59636e; }
@media screen and (prefers-color-scheme: dark) { :root { --ink: #e6edf3; --dim: #9aa4af; --page: #0e1116; --line: #363d46; --panel: #181d24;
  --pass: #4ac26b; --warn: #e3b341; --fail: #ff7b72; --c0: #58a6ff; --c1: #ffa657; --c2: #4ac26b; --c3: #c297ff; --c4: #ff80c8; --c5: #9aa4af; } }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.45 system-ui, sans-serif; print-color-adjust: exact; }
main { max-width: 70rem; margin: auto; padding: 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; margin: .4rem 0; } h2 { font-size: 1.2rem; margin: 2rem 0 .5rem; border-bottom: 1px solid var(--line); }
h3 { font-size: 1rem; margin: 1.1rem 0 .3rem; } p { margin: .3rem 0; } small, .dim { color: var(--dim); }
.scroll { overflow-x: auto; } table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: .15rem .55rem; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
td.n { text-align: right; white-space: nowrap; }
.grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(21rem, 100%), 1fr)); gap: .8rem 1.5rem; }
figure { margin: 0; min-width: 0; } figcaption { font-weight: 600; } figure > svg { display: block; width: 100%; }
svg text { fill: var(--dim); font-size: 11px; } .axis { stroke: var(--line); }
.curve { fill: none; stroke: currentColor; stroke-width: 1.8; } svg circle { fill: currentColor; }
.legend span { white-space: nowrap; margin-right: .7rem; font-size: .8rem; }
.pass { --tone: var(--pass); } .warn, .incomplete { --tone: var(--warn); } .fail, .error { --tone: var(--fail); }
header, .finding { border-left: .35rem solid var(--tone, var(--line)); background: var(--panel); padding: .3rem .8rem; margin: .5rem 0; }
h1, .check small, summary small, .finding b, span.fail, .bar.warn, .bar.fail, .heat .warn, .heat .fail { color: var(--tone, inherit); }
header.fail { background: var(--fail); color: var(--page); } header.fail h1, header.fail small { color: inherit; }
header.warn, header.incomplete, .finding.warn { background: none; border: 1px dashed var(--warn); }
.finding ul { margin: .2rem 0; padding-left: 1.2rem; }
.nodes { display: flex; flex-wrap: wrap; gap: 3px; margin: .8rem 0; font-size: .8rem; }
.nodes a { padding: .15rem .4rem; border: 1px solid var(--line); color: var(--tone); text-decoration: none; } .nodes .warn, .nodes .incomplete { border: 1px dashed; }
.nodes .fail { background: var(--fail); color: var(--page); }
.bands rect { fill: var(--tone, var(--c0)); } .bands .pass { opacity: .35; } .timeline { max-width: 44rem; }
.shares .computing { fill: var(--pass); } .shares .waiting { fill: var(--c1); } .shares .idle { fill: var(--line); }
.finding b { text-transform: uppercase; } h3 small { font-weight: 400; margin-left: .4rem; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1rem 1rem; } dt { color: var(--dim); } dd { margin: 0; }
.bar { display: grid; grid-template-columns: minmax(3.5rem, 22%) 1fr 3.9rem 4.9rem; gap: .3rem; align-items: center; font-size: .8rem; }
.bar > :nth-child(n+3) { text-align: right; white-space: nowrap; } .track { position: relative; height: 13px; }
.track i { position: absolute; height: 100%; box-sizing: border-box; border: 1px solid var(--dim); background: var(--panel); }
.track b { position: absolute; top: 4px; height: 5px; background: var(--tone, var(--c0)); }
.heat { width: 100%; font-size: .72rem; white-space: nowrap; } .heat th, .heat td { padding: .2rem .1rem; text-align: center; }
.heat td, .cells span { background: color-mix(in srgb, var(--c0) var(--heat, 0%), var(--page)); }
.heat .warn { background: var(--page); outline: 1px dashed; outline-offset: -2px; }
.heat .fail, .cells .fail { background: var(--fail); color: var(--page); font-weight: 700; }
.cells { display: flex; flex-wrap: wrap; gap: 2px; } .cells span { width: 13px; height: 13px; font-size: 10px; line-height: 13px; text-align: center; }
.tree { width: 100%; } .tree path { fill: none; stroke: var(--tone, var(--dim)); } .tree rect { fill: var(--panel); stroke: var(--tone, var(--dim)); }
.tree text { fill: var(--tone, var(--ink)); } .tree .nvlink path { stroke: var(--tone, var(--c0)); stroke-width: 2; }
.tree .warn path, .tree .warn rect { stroke-width: 2; stroke-dasharray: 4 3; }
.tree .fail path { stroke-width: 4; } .tree .fail rect { fill: var(--fail); } .tree .fail rect + text { fill: var(--page); }
.facts { columns: 21rem; font-size: .78rem; } .facts table { width: 100%; overflow-wrap: anywhere; } .facts .scroll { overflow: visible; }
.facts thead { display: none; } .facts td:first-child { width: 45%; color: var(--dim); } .facts tr { break-inside: avoid; } .facts h3 { break-after: avoid; }
details, p.check { margin: 0; border-bottom: 1px solid var(--line); } summary, p.check { padding: .35rem 0; } summary { cursor: pointer; }
p.check { padding-left: 1.05em; } details[open] { padding-bottom: .8rem; } .check small { margin-left: .3rem; }
.check small:not([class]) { color: var(--dim); } blockquote { margin: .5rem 0; padding: .3rem .8rem; border: 1px solid var(--line); user-select: all; }
.result { color: var(--tone); } .fail .result { font-weight: 700; } .cards.order { font-size: 1em; }
header.fleet { background: var(--panel); color: var(--ink); border: 0; border-left: .35rem solid var(--tone); } header.fleet > p b { color: var(--tone); }
header.fleet h1 { color: var(--ink); } header.fleet small { color: var(--dim); } .counts { display: flex; flex-wrap: wrap; gap: .2rem 2rem; }
.counts p { color: var(--tone); font-size: 1.1rem; } .counts b { font-size: 2.4rem; line-height: 1.1; } .counts .none { color: var(--dim); }
.cards { width: 100%; font-size: .85rem; margin-bottom: .5rem; } .delivered td { border: 0; } .delivered tbody { border-bottom: 1px solid var(--line); break-inside: avoid; }
.delivered td:nth-child(3), .delivered td:nth-child(4) { white-space: nowrap; } .delivered td:first-child:not(.remarks) { font-weight: 600; }
.delivered :target { background: var(--panel); outline: 2px solid var(--c0); } .remarks ul { margin: 0 0 .2rem; padding-left: 1.2rem; overflow-wrap: anywhere; } .remarks b { font-weight: 600; }
.serials { font-size: .92em; color: var(--dim); max-width: 36em; } .serials span { display: inline-block; margin-right: .4em; }
.serials .warn, .serials .fail { color: var(--tone); font-weight: 700; } .legend .warn { color: var(--tone); }
.histogram rect { fill: var(--tone, var(--c0)); } .threshold { stroke: var(--ink); stroke-dasharray: 4 3; }
.signatures { break-inside: avoid; } .signatures > div { display: grid; grid-template-columns: repeat(auto-fit, minmax(14rem, 1fr)); gap: 0 3rem; }
.signatures div p { margin-top: 2.6rem; border-top: 1px solid var(--ink); color: var(--dim); font-size: .85em; }
@media screen and (max-width: 50rem) {
  .cards, .cards tbody, .cards tr, .cards td { display: block; } .cards thead, .cards td:empty { display: none; }
  .cards td, .cards td.n { border: 0; padding: 0; text-align: left; overflow-wrap: anywhere; } .cards td[data-label]::before { content: attr(data-label) " "; color: var(--dim); }
  .cards:not(.delivered) tr, .delivered tbody { padding: .4rem 0; border-bottom: 1px solid var(--line); }
  .cards tr { display: flex; flex-wrap: wrap; gap: 0 .9rem; } .cards:not(.delivered) td:first-child { font-weight: 600; } .cards:not(.delivered) td:first-child::before { content: none; }
  .delivered td[data-label=GPUs] { order: 1; width: 100%; } .order td[data-label] { order: 1; } .order td:first-child { flex: 1 0 50%; } .order td.result { flex: 1 0 30%; text-align: right; }
  .counts { gap: 0 1.2rem; } .counts p { font-size: 1rem; } .counts b { font-size: 2rem; } h1 { font-size: 1.3rem; } }
th button { all: unset; cursor: pointer; } th button:focus-visible { outline: 2px solid; }
th[aria-sort=ascending]::after { content: " ↑"; } th[aria-sort=descending]::after { content: " ↓"; }
@media print { main { max-width: none; font-size: 11px; } .scroll { overflow: visible; } .scroll table { overflow-wrap: anywhere; } .cards, .nodes { font-size: 9.5px; } thead { break-inside: avoid; } th button { display: contents; }
  .serials { color: var(--ink); min-width: 27em; } .cards td { padding: .1rem .3rem; } .counts { gap: 0 1.2rem; } .counts p { font-size: .85rem; } .counts b { font-size: 1.8rem; }
  details.judged::details-content { content-visibility: visible; } details:not([open], .check) { display: none; } h2:has(+ details:not([open], .check)) { display: none; }
  summary { list-style: none; break-after: avoid; } p.check { padding-left: 0; } h2 { margin-top: 1rem; }
  .tree { min-width: 0 !important; } .grid { grid-template-columns: 1fr 1fr; } .finding, figure, tr { break-inside: avoid; } h2, h3 { break-after: avoid; } }
)css";

}  // namespace gpuvet::render
