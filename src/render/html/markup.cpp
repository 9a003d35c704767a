#include "render/html/markup.hpp"

#include <kainjow/mustache.hpp>

#include "render/html/page_style.hpp"
#include "render/layout.hpp"

namespace gpuvet::render {

std::string escaped(std::string_view text) { return kainjow::mustache::html_escape(printable(text)); }

std::string html_page(std::string_view title, const Markup& body) {
  return html(
             "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"viewport\" "
             "content=\"width=device-width, initial-scale=1\">\n"
             "<title>{}</title><style>{}</style></head>\n<body><main>{}</main></body></html>\n",
             title, Markup{std::string(page_style)}, body)
      .source;
}

}  // namespace gpuvet::render
