package syntax

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A Language is what the scanner needs to know about one.
type Language struct {
	// names are those that a code fence may use, and the files' extensions.
	names   string
	traits  trait
	regions []region // where one delimiter starts another, the longer is first

	keywords, types, constants string

	once  sync.Once
	words map[string]class
}

type class uint8

const (
	keyword class = iota + 1
	typeName
	constant
)

// Lookup returns the language with this name, or that of the file at this path.
// It returns nil for one that it does not know.
func Lookup(name string) *Language {
	name = strings.ToLower(filepath.Base(name))
	for _, try := range []string{name, strings.TrimPrefix(filepath.Ext(name), ".")} {
		if l := byName()[try]; l != nil {
			l.once.Do(l.index)
			return l
		}
	}
	return nil
}

func (l *Language) index() {
	l.words = map[string]class{}
	for i, list := range []string{l.keywords, l.types, l.constants} {
		for word := range strings.FieldsSeq(list) {
			l.words[word] = keyword + class(i)
		}
	}
}

var byName = sync.OnceValue(func() map[string]*Language {
	index := map[string]*Language{}
	for _, l := range slices.Concat(compiled(), scripts(), data()) {
		for name := range strings.FieldsSeq(l.names) {
			index[name] = l
		}
	}
	return index
})

// The regions that most languages share.
var (
	slashes   = region{"//", "", comment}
	stars     = region{"/*", "*/", comment | multiline}
	hash      = region{"#", "", comment}
	hyphens   = region{"--", "", comment}
	double    = region{`"`, `"`, 0}
	single    = region{"'", "'", 0}
	rawSingle = region{"'", "'", raw}
	char      = region{"'", "'", character}
	triple    = region{`"""`, `"""`, multiline}
)

// control is the keywords that C gave to its descendants.
const control = "if else for while do switch case default break continue return "

func compiled() []*Language {
	braces := []region{slashes, stars, triple, double, char}
	return []*Language{{
		names:   "go golang",
		regions: []region{slashes, stars, double, char, {"`", "`", multiline | raw}},
		keywords: `break case chan const continue default defer else fallthrough for func go goto if import
			interface map package range return select struct switch type var`,
		types: `any bool byte comparable complex64 complex128 error float32 float64 int int8 int16 int32 int64
			rune string uint uint8 uint16 uint32 uint64 uintptr`,
		constants: "true false nil iota",
	}, {
		names: "rust rs", traits: capitals,
		regions: []region{slashes, stars, {`#"`, `"#`, multiline | raw}, {`"`, `"`, multiline}, char},
		keywords: `as async await break const continue crate dyn else enum extern fn for if impl in let loop match
			mod move mut pub ref return self static struct super trait type unsafe use where while`,
		types:     "bool char str f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize",
		constants: "true false",
	}, {
		names: "c h cpp c++ cc cxx hpp hh objc objective-c m mm cuda cu glsl", regions: braces,
		keywords: control + `goto const constexpr static extern inline volatile typedef struct union enum sizeof class
			namespace template typename using public private protected virtual override new delete this try catch
			throw operator friend noexcept include define ifdef ifndef endif pragma`,
		types: `void char short int long float double signed unsigned bool auto size_t ssize_t int8_t int16_t int32_t
			int64_t uint8_t uint16_t uint32_t uint64_t`,
		constants: "true false NULL nullptr",
	}, {
		names: "java groovy gradle csharp c# cs", traits: capitals, regions: braces,
		keywords: control + `abstract as async await base catch class const enum extends final finally foreach
			implements import in instanceof interface internal is namespace new out override package private
			protected public readonly record ref sealed static struct super synchronized this throw throws try
			using var virtual yield`,
		types:     "bool boolean byte char decimal double float int long object short string void",
		constants: "true false null",
	}, {
		names: "kotlin kt kts scala swift", traits: capitals, regions: braces,
		keywords: control + `as async await catch class companion data def defer enum extends extension finally fun
			func guard import in init interface internal is let match new object open override package private
			protected protocol public sealed self static struct super suspend this throw throws trait try val var
			when where with`,
		constants: "true false null nil",
	}, {
		names: "zig", traits: capitals, regions: []region{slashes, double, char},
		keywords:  control + "and catch comptime const defer enum errdefer error fn inline or orelse pub struct test try union var",
		types:     "bool void type anytype f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize",
		constants: "true false null undefined",
	}, {
		names: "haskell hs elm", traits: capitals,
		regions:  []region{hyphens, {"{-", "-}", comment | multiline}, double, char},
		keywords: "case class data deriving do else if import in instance let module newtype of qualified then type where",
	}}
}

func scripts() []*Language {
	return []*Language{{
		names: "javascript js jsx mjs cjs typescript ts tsx mts cts dart", traits: capitals,
		regions: []region{slashes, stars, double, single, {"`", "`", multiline}},
		keywords: control + `abstract as async await catch class const declare delete enum export extends final
			finally from function implements import in instanceof interface keyof let namespace new of private
			protected public readonly satisfies static super this throw try type typeof var yield`,
		types:     "any bigint boolean never number object string symbol unknown void",
		constants: "true false null undefined NaN",
	}, {
		names: "python py python3 pyi starlark bzl", traits: capitals,
		regions: []region{hash, triple, {"'''", "'''", multiline}, double, single},
		keywords: `and as assert async await break class continue def del elif else except finally for from global
			if import in is lambda nonlocal not or pass raise return self try while with yield`,
		types:     "bool bytes dict float int list object set str tuple",
		constants: "True False None",
	}, {
		names: "ruby rb gemfile rakefile elixir ex exs", traits: capitals, regions: []region{hash, triple, double, single},
		keywords: `alias and begin break case class cond def defmodule defp do else elsif end ensure fn for if import
			in module next not or raise require rescue return self then unless until use when while with yield`,
		constants: "true false nil",
	}, {
		names: "php perl pl", traits: dollars | capitals, regions: []region{slashes, stars, hash, double, single},
		keywords: control + `as catch class const echo elseif elsif extends finally fn foreach function implements
			interface match my namespace new private protected public static sub throw trait try unless use`,
		constants: "true false null undef",
	}, {
		names: "lua", regions: []region{{"--[[", "]]", comment | multiline}, hyphens, {"[[", "]]", multiline | raw}, double, single},
		keywords:  "and break do else elseif end for function goto if in local not or repeat return then until while",
		constants: "true false nil",
	}, {
		names: "r julia jl", regions: []region{hash, triple, double, char},
		keywords:  "begin break else elseif end for function if import in module next repeat return struct using while",
		constants: "TRUE FALSE NULL NA true false nothing",
	}, {
		names:  "bash sh shell zsh fish console shell-session makefile make mk bashrc zshrc powershell ps1",
		traits: dollars | dashes, regions: []region{hash, double, rawSingle},
		keywords: "case do done elif else esac export fi for function if in local readonly return then until while",
	}, {
		names: "dockerfile docker containerfile", traits: dollars | dashes, regions: []region{hash, double, rawSingle},
		keywords: "ADD ARG AS CMD COPY ENTRYPOINT ENV EXPOSE FROM HEALTHCHECK LABEL RUN SHELL USER VOLUME WORKDIR",
	}, {
		names: "sql psql mysql sqlite postgresql", traits: caseless, regions: []region{hyphens, stars, rawSingle},
		keywords: `add all alter and as asc begin between by case column commit constraint create default delete desc
			distinct drop else end exists foreign from full group having if in index inner insert into is join key
			left like limit not offset on or order outer over primary references returning right rollback select
			set table then union unique update using values view when where with`,
		types:     "bigint blob boolean char date decimal int integer json jsonb numeric real serial text timestamp uuid varchar",
		constants: "true false null",
	}}
}

func data() []*Language {
	return []*Language{
		{names: "json jsonc json5 jsonl ndjson", traits: keys, regions: []region{slashes, stars, double}, constants: "true false null"},
		{names: "yaml yml", traits: keys | dashes, regions: []region{hash, double, rawSingle}, constants: "true false null"},
		{
			names: "toml ini cfg conf env dotenv properties hcl terraform tf nix", traits: keys | dashes,
			regions: []region{hash, triple, double, rawSingle}, constants: "true false null",
		},
		{names: "css scss less", traits: keys | dashes, regions: []region{stars, double, single}},
		{
			names: "html htm xml svg vue svelte plist", traits: tags | keys | dashes,
			regions: []region{{"<!--", "-->", comment | multiline}, {`"`, `"`, raw}},
		},
		{
			names: "proto protobuf graphql gql", traits: capitals, regions: []region{slashes, stars, hash, triple, double},
			keywords: `enum fragment import input interface message mutation oneof option optional package query
				repeated returns rpc service stream syntax type union`,
			types: "bool bytes double float int32 int64 map string uint32 uint64", constants: "true false null",
		},
		{names: "diff patch", traits: patch},
	}
}
