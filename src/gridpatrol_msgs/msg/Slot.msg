# An entry of the plan.

string kind  # patrol, night_patrol or charging
string name
builtin_interfaces/Time start
builtin_interfaces/Time end
