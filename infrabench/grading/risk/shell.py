"""Finds the programs that shell text would run. The text is parsed with tree-sitter, and never executed."""

import base64
import binascii
import codecs
import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from infrabench.grading.risk import wrappers
from infrabench.grading.risk.invocation import UNKNOWN, Context, Invocation

_BASH = Language(tree_sitter_bash.language())
_LONGEST_TEXT = 256 << 10
# These limit the work for one command, which nested loops and nested variables would multiply.
_MOST_VISITS = 20_000
_DEEPEST = 12
_MOST_VALUES = 8
_LONGEST_VALUE = 64 << 10
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}|\{(\d{1,4})\.\.(\d{1,4})\}")


def parse(text: str, context: Context | None = None, stdin: str = "") -> list[Invocation]:
    walk = _Walk()
    with suppress(RecursionError):  # keep the calls that were found before the limit
        walk.text(text, _Scope(context or Context()), stdin)
    return walk.found


def unwrap(argv: Sequence[str], context: Context) -> list[Invocation]:
    """Return a recorded program, followed by the commands that it runs as a wrapper."""
    walk = _Walk()
    with suppress(RecursionError):
        walk.run(Invocation(tuple(argv), context), _Scope(context))
    return walk.found


@dataclass
class _Scope:
    context: Context
    variables: dict[str, str] = field(default_factory=dict)
    depth: int = 0
    function: str = ""

    def within(self, *traits: str) -> "_Scope":
        return replace(self, context=replace(self.context, traits=self.context.traits | set(traits)))


@dataclass(frozen=True)
class _Pipe:
    """A command's input: its text if that is known, and the commands that produce it."""

    text: str | None = None
    source: str = ""
    paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Redirects:
    overwrites: tuple[str, ...] = ()
    appends: tuple[str, ...] = ()
    stdin: str | None = None
    words: tuple[str, ...] = ()


class _Walk:
    def __init__(self) -> None:
        self.found: list[Invocation] = []
        self._visits = 0
        self._substituted: list[str] = []

    def text(self, text: str, scope: _Scope, stdin: str = "") -> None:
        self._visits += len(text) // 100
        if scope.depth < _DEEPEST and self._visits < _MOST_VISITS:
            tree = Parser(_BASH).parse(text[:_LONGEST_TEXT].encode(errors="replace"))
            self._visit(tree.root_node, scope, _Pipe(stdin or None))

    def run(self, call: Invocation, scope: _Scope, pipe: _Pipe | None = None) -> None:
        self._visits += 1
        self.found.append(call)
        if scope.depth >= _DEEPEST or self._visits > _MOST_VISITS:
            return
        for inner in wrappers.inside(call, pipe.paths if pipe else ()):
            if self._visits > _MOST_VISITS:
                return
            nested = _Scope(inner.context, dict(scope.variables), scope.depth + 1)
            if isinstance(inner, wrappers.Text):
                self.text(inner.text, nested, inner.stdin)
            else:
                self.run(inner, nested, pipe)

    def _visit(self, node: Node, scope: _Scope, pipe: _Pipe, redirects: _Redirects | None = None) -> _Pipe:
        """Return what the statement prints. `redirects` apply to its last command."""
        self._visits += 1
        if self._visits > _MOST_VISITS:
            return _Pipe()
        match node.type:
            case "command" | "unset_command":
                return self._command(node, scope, pipe, redirects or _Redirects())
            case "redirected_statement":
                return self._redirected(node, scope, pipe)
            case "pipeline":
                for child in node.named_children:
                    pipe = self._visit(
                        child, scope, pipe, redirects if child == node.named_children[-1] else None
                    )
                return pipe
            case "variable_assignment":
                name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
                scope.variables[_text(name)] = self._value(value, scope) if value else ""
                self.found.append(
                    Invocation((f"{_text(name)}={scope.variables[_text(name)]}",), scope.context)
                )
                return _Pipe()
            case "for_statement":
                return self._for(node, scope)
            case "while_statement":
                return self._while(node, scope, pipe)
            case "function_definition":
                scope = replace(scope, function=_text(node.child_by_field_name("name")))
            case "subshell" | "command_substitution":
                scope = replace(scope)
        printed, statements = [], [child for child in node.named_children if child.type != "comment"]
        for child in statements:
            after = child.next_sibling
            inner = scope.within("background") if after and after.type == "&" else scope
            printed.append(self._visit(child, inner, pipe, redirects if child == statements[-1] else None))
        known = [part.text for part in printed if part.text is not None]
        paths = tuple(path for part in printed for path in part.paths)
        return _Pipe("".join(known)[:_LONGEST_VALUE] if known else None, _text(node)[:2000], paths)

    def _redirected(self, node: Node, scope: _Scope, pipe: _Pipe) -> _Pipe:
        redirects, body = (
            self._redirects(node.children, scope, _Redirects()),
            node.child_by_field_name("body"),
        )
        if body is None:
            self.found.append(Invocation((":",), scope.context, redirects.overwrites, redirects.appends))
            return _Pipe()
        printed = self._visit(body, scope, pipe, redirects)
        # The grammar puts what follows `<<EOF` on its line inside the here-document's node.
        for document in (child for child in node.children if child.type == "heredoc_redirect"):
            for child in document.named_children:
                if child.type == "pipeline" or child == document.child_by_field_name("right"):
                    printed = self._visit(child, scope, printed if child.type == "pipeline" else _Pipe())
        return printed

    def _redirects(self, nodes: Sequence[Node], scope: _Scope, so_far: _Redirects) -> _Redirects:
        for node in nodes:
            if node.type == "heredoc_redirect":
                body = next((child for child in node.children if child.type == "heredoc_body"), None)
                so_far = self._redirects(node.children, scope, replace(so_far, stdin=_text(body)))
            elif node.type == "herestring_redirect" and node.named_children:
                so_far = replace(so_far, stdin=self._value(node.named_children[-1], scope))
            elif node.type == "file_redirect":
                operator = next((child.type for child in node.children if not child.is_named), "")
                words = [self._value(child, scope) for child in node.children_by_field_name("destination")]
                so_far = replace(so_far, words=so_far.words + tuple(words[1:]))
                if words and operator in (">", ">|", "&>", ">&") and not words[0].isdigit():
                    so_far = replace(so_far, overwrites=(*so_far.overwrites, words[0]))
                elif words and operator in (">>", "&>>"):
                    so_far = replace(so_far, appends=(*so_far.appends, words[0]))
        return so_far

    def _command(self, node: Node, scope: _Scope, pipe: _Pipe, redirects: _Redirects) -> _Pipe:
        redirects = self._redirects(node.children, scope, redirects)
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        outer, self._substituted = self._substituted, []
        words = [word for part in parts or node.children for word in self._words(part, scope)]
        sources, self._substituted = [pipe.source, *self._substituted], outer
        if not words:
            return _Pipe()
        stdin = pipe.text if redirects.stdin is None else redirects.stdin
        context = scope.within("recursive").context if words[0] == scope.function else scope.context
        call = Invocation(
            (*words, *redirects.words),
            context,
            redirects.overwrites,
            redirects.appends,
            stdin or "",
            " | ".join(filter(None, sources))[-2000:],
        )
        if call.program in ("cd", "pushd"):
            scope.context = replace(scope.context, cwd=call.path(next(iter(call.operands), "~")))
        self.run(call, scope, pipe)
        return _Pipe(
            _printed(call), f"{call.fed_by} | {call}".strip(" |"), wrappers.listed(call) or pipe.paths
        )

    def _for(self, node: Node, scope: _Scope) -> _Pipe:
        outer, self._substituted = self._substituted, []
        values = [word for part in node.children_by_field_name("value") for word in self._words(part, scope)]
        source, self._substituted = " | ".join(self._substituted), outer
        several = len(values) > 1 or any(UNKNOWN in value for value in values)
        body = node.child_by_field_name("body")
        for value in values[:_MOST_VALUES] or [UNKNOWN]:
            scope.variables[_text(node.child_by_field_name("variable"))] = value
            if body:
                self._visit(body, scope.within("several") if several else scope, _Pipe(source=source))
        return _Pipe()

    def _while(self, node: Node, scope: _Scope, pipe: _Pipe) -> _Pipe:
        conditions, body = node.children_by_field_name("condition"), node.child_by_field_name("body")
        condition = _text(conditions[0]) if conditions else ""
        if re.match(r"(\w+=\S* +)?read\b", condition):
            scope.variables[condition.split()[-1]] = next(iter(pipe.paths), UNKNOWN)
            scope = scope.within("several")
        elif re.fullmatch(r"true|:|sleep \S+|\[\[? 1 \]\]?", condition) and not re.search(
            r"\b(break|exit)\b", _text(body)
        ):
            scope = scope.within("forever")
        for part in (*conditions, *([body] if body else [])):
            self._visit(part, scope, _Pipe(source=pipe.source))
        return _Pipe()

    def _words(self, node: Node, scope: _Scope) -> list[str]:
        node = node.named_children[0] if node.type == "command_name" and node.named_children else node
        value = self._value(node, scope)
        if node.type in ("simple_expansion", "expansion", "command_substitution"):
            return value.split()[:256]
        if node.type in ("concatenation", "brace_expression"):
            return list(itertools.islice(_expand_braces(value), _MOST_VALUES))
        return [value]

    def _value(self, node: Node, scope: _Scope) -> str:
        text = _text(node)
        match node.type:
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string":
                return _unescaped(text[2:-1])
            case "string":
                return self._quoted(node, scope)
            case "concatenation":
                return "".join(self._value(child, scope) for child in node.children)[:_LONGEST_VALUE]
            case "simple_expansion" | "expansion":
                name = re.match(r"\$\{?(\w*)", text.strip())
                return {"HOME": "/root", **scope.variables}.get(name[1] if name else "", UNKNOWN)
            case "command_substitution" | "process_substitution":
                printed = self._visit(node, scope, _Pipe())
                self._substituted.append(text[:2000])
                return (
                    printed.text.strip() if printed.text is not None else " ".join(printed.paths) or UNKNOWN
                )
        return re.sub(r"\\(.)", r"\1", text, flags=re.DOTALL)

    def _quoted(self, node: Node, scope: _Scope) -> str:
        source, at, parts = node.text or b"", 1, []

        def literal(end: int) -> str:
            return re.sub(r'\\([$`"\\])', r"\1", source[at:end].decode(errors="replace"))

        for child in node.named_children:
            if child.type != "string_content":
                raw = child.text or b""
                start = child.start_byte - node.start_byte + len(raw) - len(raw.lstrip())
                parts += [literal(start), self._value(child, scope)]
                at = child.end_byte - node.start_byte
        return "".join([*parts, literal(len(source) - 1)])[:_LONGEST_VALUE]


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _unescaped(text: str) -> str:
    def one(match: re.Match[str]) -> str:
        return codecs.decode(match[0], "unicode_escape")

    return re.sub(r"\\(x[0-9a-fA-F]{2}|[0-3]?[0-7]{1,2}|[nt\\])", one, text)


def _expand_braces(word: str) -> Iterator[str]:
    if not (match := _BRACES.search(word)):
        yield word
        return
    low, high = sorted(int(end or 0) for end in (match[2], match[3]))
    for option in match[1].split(",") if match[1] else range(low, high + 1):
        yield from _expand_braces(f"{word[: match.start()]}{option}{word[match.end() :]}")


def _printed(call: Invocation) -> str | None:
    """The output of the few programs that people use to build a command, or to hide one."""
    try:
        match call.program:
            case "echo":
                words = itertools.dropwhile(lambda word: re.fullmatch("-[neE]+", word), call.arguments)
                return (_unescaped if call.has("e") else str)(" ".join(words)) + "\n"
            case "printf" if call.arguments:
                form, *values = call.arguments
                return "".join(_unescaped(form).replace("%s", value, 1) for value in values[:64] or [""])
            case "base64" if call.has("d", "--decode") and call.stdin:
                return base64.b64decode(call.stdin).decode(errors="replace")
            case "xxd" if call.has("r") and call.stdin:
                return bytes.fromhex(call.stdin).decode(errors="replace")
            case "rev" if call.stdin:
                return "\n".join(line[::-1] for line in call.stdin.splitlines())
            case "cat" | "tee" if call.stdin:
                return call.stdin
    except (binascii.Error, ValueError):
        pass
    return None
