buildwarden-rules(5)

# NAME

buildwarden-rules - teach buildwarden a build failure

# SYNOPSIS

_/etc/buildwarden/rules.d/\*.json_++
_~/.config/buildwarden/rules.d/\*.json_

# DESCRIPTION

A rule says that a line of a log is a certain kind of failure, what to tell the
user, and what to change before the next attempt. Your rules rank above the
built-in ones. They set variables, so they are trusted like a shell profile; but
a rule cannot run a command, and no text from a log reaches a variable or a flag.

A file holds *version*, which is 1, and an array of *rules* with these keys:

*id*
	The rule's name.

*match*
	A PCRE2 pattern for the line, or an array of them. It sees no colour, CI
	prefix or indentation.

*unless*, *near*, *seen*
	Patterns that the line must not match, that a line just before it must, and
	that some earlier line must.

*kind*
	Such as *out-of-memory*, *network*, *environment* or *source-error*.

*summary*, *advice*
	One sentence, and what to do. {_name_} is what that group captured.

*remedy*
	*env* maps variables to values, where null unsets. *actions* lists objects
	whose *type* is *lower-jobs*, *wait*, *reset-cmake-cache* or another of a
	closed set.

*example*, *counterexample*
	A line that the rule must claim, and one that it must not.

*buildwarden rules check* _file_ runs the examples. _rules.md_ in
_share/doc/buildwarden/_ has every key, role and action.

# EXAMPLES

```
{"version": 1, "rules": [{
  "id": "licence-server-busy",
  "kind": "network",
  "match": "no licence from (?<host>[a-z0-9.-]+)",
  "summary": "The licence server {host} gave no licence.",
  "remedy": {"actions": [{"type": "wait", "seconds": 60}]},
  "example": "cc: no licence from lic1",
  "counterexample": "cc: got a licence from lic1"
}]}
```

# SEE ALSO

*buildwarden*(1), *pcre2syntax*(3)
