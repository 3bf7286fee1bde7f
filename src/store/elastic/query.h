#pragma once

// Clauses of the query language, as JSON text. Texts are compared through their .keyword subfield,
// which our mappings and dynamic mapping both provide.

#include <set>
#include <string>

#include "record/run_filter.h"

namespace gpuidx::elastic {

using Clause = std::string;
using Clauses = std::vector<Clause>;

// A server refuses more than 65,536 in one clause.
constexpr size_t kMaxTerms = 60000;

Clause all_of(const Clauses& clauses);
Clause any_of(const Clauses& clauses);
Clause none_of(const Clauses& clauses);

Clause exists(std::string_view field);
Clause text_in(std::string_view field, const NameSet& names);
Clause number_in(std::string_view field, const std::set<uint32_t>& numbers);
Clause number_is(std::string_view field, double number);
Clause id_in(const NameSet& ids);

// These two are false where the field is absent.
Clause time_before(std::string_view field, Time time);
Clause time_from(std::string_view field, Time time);

// An absent @start or @end sets no bound.
Clause touching(const Window& window);

// The field has a value that .keyword lacks: it is too long, or the site mapped the field itself.
Clause unsearchable(std::string_view field);

// Whether text_in finds exactly the documents with these names, among the searchable ones.
bool can_search_for(const NameSet& names);

// At least the documents whose field has one of the names; all, if there are no names.
Clause text_maybe_in(std::string_view field, const NameSet& names);

}  // namespace gpuidx::elastic
