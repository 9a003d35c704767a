#include "render/html/markup.hpp"

#include "render/html/page_style.hpp"
#include "render/layout.hpp"

namespace gpuvet::render {

std::string Markup::escaped(std::string_view text) {
  std::string safe;
  for (const char letter : printable(text)) {
    switch (letter) {
      case '&': safe += "&amp;"; break;
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      case '"': safe += "&quot;"; break;
      case '\'': safe += "&apos;"; break;
      default: safe += letter;
    }
  }
  return safe;
}

std::string html_page(std::string_view title, const Markup& body) {
  return html(
             "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"viewport\" "
             "content=\"width=device-width, initial-scale=1\">\n"
             "<title>{}</title><style>{}</style></head>\n<body><main>{}</main></body></html>\n",
             title, Markup::verbatim<page_style>(), body)
      .source();
}

}  // namespace gpuvet::render
