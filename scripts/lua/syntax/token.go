package syntax

// A Token is a kind of lexical token.
type Token uint8

// The tokens. Keywords and symbols are in the order of tokenText.
const (
	tokEOF Token = iota
	tokName
	tokNumber
	tokString
	tokOther // A character that starts no token.

	And
	tokBreak
	tokDo
	tokElse
	tokElseif
	tokEnd
	False
	tokFor
	tokFunction
	tokIf
	tokIn
	tokLocal
	Nil
	Not
	Or
	tokRepeat
	tokReturn
	tokThen
	True
	tokUntil
	tokWhile

	tokEllipsis
	tokConcat
	Equal
	NotEqual
	LessEqual
	GreaterEqual
	Less
	Greater
	Plus
	Minus
	Star
	Slash
	Percent
	Caret
	Hash
	tokAssign
	tokOpenParen
	tokCloseParen
	tokOpenBrace
	tokCloseBrace
	tokOpenBracket
	tokCloseBracket
	tokSemicolon
	tokColon
	tokComma
	tokDot
)

// tokenText lists a symbol before any that is a prefix of it.
var tokenText = [...]string{
	"<eof>", "<name>", "<number>", "<string>", "<other>",
	"and", "break", "do", "else", "elseif", "end", "false", "for", "function", "if", "in", "local",
	"nil", "not", "or", "repeat", "return", "then", "true", "until", "while",
	"...", "..", "==", "~=", "<=", ">=", "<", ">", "+", "-", "*", "/", "%", "^", "#",
	"=", "(", ")", "{", "}", "[", "]", ";", ":", ",", ".",
}

// String returns the token as it is written.
func (t Token) String() string { return tokenText[t] }

// IsArithmetic reports whether t is one of + - * / % ^.
func (t Token) IsArithmetic() bool { return t >= Plus && t <= Caret }

// IsComparison reports whether t is one of == ~= <= >= < >.
func (t Token) IsComparison() bool { return t >= Equal && t <= Greater }

const unaryPriority = 8

// priority returns how tightly a binary operator binds on each side, or zeros for another token.
func (t Token) priority() (left, right int) {
	switch {
	case t == Or:
		return 1, 1
	case t == And:
		return 2, 2
	case t.IsComparison():
		return 3, 3
	case t == tokConcat:
		return 5, 4
	case t == Plus || t == Minus:
		return 6, 6
	case t == Caret:
		return 10, 9
	case t.IsArithmetic():
		return 7, 7
	}
	return 0, 0
}
