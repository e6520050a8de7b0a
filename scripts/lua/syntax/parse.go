package syntax

import "fmt"

const (
	// maxNesting bounds blocks and expressions within each other, as in Lua 5.1.
	maxNesting = 200
	// maxChain bounds a run such as a+b+c, a.b.c or elseif after elseif, which deepens
	// the tree without nesting in the source. Later stages recurse that deep.
	maxChain = 10_000
	// maxList bounds a list of names or expressions; Lua 5.1 has this many registers.
	maxList = 250
)

type parser struct {
	scanner
	out *Chunk
	scope
	argNames int // How often the name arg has appeared.
	nesting  int
	chain    int // A bound on the links between the root and the deepest node so far.
}

// scope is the state of the function being parsed.
type scope struct {
	function *Function
	loops    int // Around the current statement.
	usesDots bool
}

// Parse parses a chunk. Its error is an *Error.
func Parse(name, source string) (chunk *Chunk, err error) {
	defer Catch(&err)
	main := &Function{IsVararg: true}
	p := &parser{scanner: scanner{chunk: name, src: source, line: 1}, scope: scope{function: main}}
	p.out = &Chunk{Name: name, Main: main, Functions: 1}
	p.next()
	main.Body = p.block()
	main.IsVararg = p.usesDots // Otherwise no one can tell, and a plain function starts sooner.
	p.expect(tokEOF)
	return p.out, nil
}

func (p *parser) accept(t Token) bool {
	if p.token != t {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(t Token) {
	if !p.accept(t) {
		p.fail("'" + t.String() + "' expected")
	}
}

// closing expects the token that closes the one opened on the given line.
func (p *parser) closing(t, opener Token, line int) {
	if p.token != t && line != p.line {
		p.fail(fmt.Sprintf("'%s' expected (to close '%s' at line %d)", t, opener, line))
	}
	p.expect(t)
}

func (p *parser) enter() {
	if p.nesting++; p.nesting >= maxNesting {
		panic(&Error{p.chunk, p.line, "chunk has too many syntax levels"})
	}
}

// within refuses a count that is past its limit.
func (p *parser) within(count, limit int) {
	if count > limit {
		p.fail("function or expression too complex")
	}
}

func (p *parser) link() {
	p.chain++
	p.within(p.chain, maxChain)
}

// siblings returns a function for parsing nodes that lie side by side, of whose chains only the longest counts.
func (p *parser) siblings() func(parse func()) {
	start := p.chain
	return func(parse func()) {
		longest := p.chain
		p.chain = start
		parse()
		p.chain = max(p.chain, longest)
	}
}

func (p *parser) word() string {
	text := p.text
	p.expect(tokName)
	return text
}

func (p *parser) newName(text string) *Name {
	if text == "arg" {
		p.argNames++
	}
	p.out.Names++
	return &Name{Text: text, ID: p.out.Names - 1, Line: p.lastLine}
}

func (p *parser) name() *Name { return p.newName(p.word()) }

// namelist ::= Name {',' Name}
func (p *parser) names(first *Name) []*Name {
	names := []*Name{first}
	for p.accept(tokComma) {
		names = append(names, p.name())
	}
	return names
}

func (p *parser) atBlockEnd() bool {
	return p.token == tokEOF || p.token == tokEnd || p.token == tokElse || p.token == tokElseif || p.token == tokUntil
}

// block ::= {stat [';']} [laststat [';']]
func (p *parser) block() []Stmt {
	p.enter()
	var body []Stmt
	sibling := p.siblings()
	for last := false; !last && !p.atBlockEnd(); p.accept(tokSemicolon) {
		last = p.token == tokReturn || p.token == tokBreak
		sibling(func() { body = append(body, p.statement()) })
	}
	p.nesting--
	return body
}

func (p *parser) loopBody() []Stmt {
	p.loops++
	body := p.block()
	p.loops--
	return body
}

func (p *parser) statement() Stmt {
	line := p.line
	switch {
	case p.accept(tokIf):
		s := p.conditional()
		p.closing(tokEnd, tokIf, line)
		return s
	case p.accept(tokWhile):
		s := &While{Cond: p.expr()}
		p.expect(tokDo)
		s.Body = p.loopBody()
		p.closing(tokEnd, tokWhile, line)
		return s
	case p.accept(tokDo):
		s := &Do{p.block()}
		p.closing(tokEnd, tokDo, line)
		return s
	case p.accept(tokFor):
		s := p.forLoop()
		p.closing(tokEnd, tokFor, line)
		return s
	case p.accept(tokRepeat):
		s := &Repeat{Body: p.loopBody()}
		p.closing(tokUntil, tokRepeat, line)
		s.Cond = p.expr()
		return s
	case p.accept(tokFunction):
		return p.functionStatement(line)
	case p.accept(tokLocal):
		return p.local()
	case p.accept(tokReturn):
		if p.atBlockEnd() || p.token == tokSemicolon {
			return &Return{}
		}
		return &Return{p.exprs()}
	case p.accept(tokBreak):
		if p.loops == 0 {
			p.fail("no loop to break")
		}
		return &Break{}
	}
	return p.callOrAssignment()
}

// conditional ::= exp 'then' block ['elseif' conditional | 'else' block]
func (p *parser) conditional() *If {
	s, sibling := &If{}, p.siblings()
	sibling(func() { s.Cond = p.expr() })
	p.expect(tokThen)
	sibling(func() { s.Then = p.block() })
	sibling(func() {
		if p.accept(tokElseif) {
			p.link()
			s.Else = []Stmt{p.conditional()}
		} else if p.accept(tokElse) {
			s.Else = p.block()
		}
	})
	return s
}

// forloop ::= Name '=' exp ',' exp [',' exp] 'do' block | namelist 'in' explist 'do' block
func (p *parser) forLoop() Stmt {
	first := p.name()
	if p.accept(tokAssign) {
		s := &NumericFor{Var: first, Start: p.expr(), Step: &Number{1}}
		p.expect(tokComma)
		s.Limit = p.expr()
		if p.accept(tokComma) {
			s.Step = p.expr()
		}
		p.expect(tokDo)
		s.Line = p.lastLine
		s.Body = p.loopBody()
		return s
	}
	if p.token != tokComma && p.token != tokIn {
		p.fail("'=' or 'in' expected")
	}
	s := &GenericFor{Names: p.names(first)}
	p.expect(tokIn)
	s.Line = p.line
	s.Values = p.exprs()
	p.expect(tokDo)
	s.Body = p.loopBody()
	return s
}

// funcstat ::= Name {'.' Name} [':' Name] funcbody
func (p *parser) functionStatement(line int) Stmt {
	var target Expr = p.name()
	isMethod := false
	for !isMethod && (p.token == tokDot || p.token == tokColon) {
		isMethod = p.token == tokColon
		p.next()
		p.link()
		target = &Index{target, &String{p.word()}, p.lastLine}
	}
	return &Assign{[]Expr{target}, []Expr{p.functionBody(isMethod, line)}, line}
}

// local ::= 'function' Name funcbody | namelist ['=' explist]
func (p *parser) local() Stmt {
	if p.accept(tokFunction) {
		name := p.name()
		return &LocalFunction{name, p.functionBody(false, p.line)}
	}
	s := &Local{Names: p.names(p.name())}
	if p.accept(tokAssign) {
		s.Values = p.exprs()
	}
	return s
}

// exprstat ::= call | var {',' var} '=' explist
func (p *parser) callOrAssignment() Stmt {
	target := p.suffixed()
	if call, ok := target.(*Call); ok {
		return &CallStmt{call}
	}
	s := &Assign{}
	for {
		switch target.(type) {
		case *Name, *Index:
		default:
			p.fail("syntax error")
		}
		s.Targets = append(s.Targets, target)
		p.within(len(s.Targets), maxList)
		if !p.accept(tokComma) {
			break
		}
		target = p.suffixed()
	}
	p.expect(tokAssign)
	s.Values = p.exprs()
	s.Line = p.lastLine
	return s
}

// funcbody ::= '(' [namelist [',' '...'] | '...'] ')' block 'end'
func (p *parser) functionBody(isMethod bool, line int) *Function {
	f := &Function{ID: p.out.Functions, Line: line}
	p.out.Functions++
	p.expect(tokOpenParen)
	if isMethod {
		f.Params = append(f.Params, p.newName("self"))
	}
	for more := p.token != tokCloseParen; more; more = !f.IsVararg && p.accept(tokComma) {
		if p.token == tokName {
			f.Params = append(f.Params, p.name())
		} else if f.IsVararg = p.accept(tokEllipsis); !f.IsVararg {
			p.fail("<name> or '...' expected")
		}
	}
	p.expect(tokCloseParen)
	outer, argNames := p.scope, p.argNames
	p.scope = scope{function: f}
	f.Body = p.block()
	if f.IsVararg && p.argNames > argNames {
		f.Body = append([]Stmt{p.implicitArg()}, f.Body...)
	}
	p.scope = outer
	p.closing(tokEnd, tokFunction, line)
	return f
}

// implicitArg declares the local that Lua 5.1 gives every vararg function:
// a table of the extra arguments, or nil if the function uses "..." instead.
func (p *parser) implicitArg() Stmt {
	s := &Local{Names: []*Name{p.newName("arg")}}
	if !p.usesDots {
		s.Values = []Expr{&Table{[]Field{{Key: &String{"n"}, Value: &VarargCount{}}, {Value: &Vararg{}}}}}
	}
	return s
}
