package syntax

// explist ::= exp {',' exp}
func (p *parser) exprs() []Expr {
	list := []Expr{p.expr()}
	for p.accept(tokComma) {
		list = append(list, p.expr())
		p.within(len(list), maxList)
	}
	return list
}

func (p *parser) expr() Expr { return p.operand(0) }

// exp ::= (simple | unop exp) {binop exp}, taking the operators that bind tighter than priority.
func (p *parser) operand(priority int) Expr {
	p.enter()
	var x Expr
	if op := p.token; op == Not || op == Minus || op == Hash {
		p.next()
		x = unary(op, p.operand(unaryPriority), p.lastLine)
	} else {
		x = p.simple()
	}
	for {
		op := p.token
		left, right := op.priority()
		if left <= priority {
			break
		}
		p.next()
		p.link()
		y := p.operand(right)
		x = binary(op, x, y, p.lastLine)
	}
	p.nesting--
	return x
}

func unary(op Token, x Expr, line int) Expr {
	if n, ok := x.(*Number); ok && op == Minus {
		return &Number{-n.Value}
	}
	return &Unary{op, x, line}
}

func binary(op Token, x, y Expr, line int) Expr {
	if op != tokConcat {
		return &Binary{op, x, y, line}
	}
	if rest, ok := y.(*Concat); ok {
		return &Concat{append([]Expr{x}, rest.Operands...), line}
	}
	return &Concat{[]Expr{x, y}, line}
}

// simple ::= Number | String | 'nil' | 'true' | 'false' | '...' | table | 'function' funcbody | suffixed
func (p *parser) simple() Expr {
	var x Expr
	switch p.token {
	case tokNumber:
		x = &Number{p.number}
	case tokString:
		x = &String{p.value}
	case Nil, True, False:
		x = &Literal{p.token}
	case tokEllipsis:
		if !p.function.IsVararg {
			p.fail("cannot use '...' outside a vararg function")
		}
		x, p.usesDots = &Vararg{}, true
	case tokOpenBrace:
		return p.table()
	case tokFunction:
		p.next()
		return p.functionBody(false, p.line)
	default:
		return p.suffixed()
	}
	p.next()
	return x
}

// suffixed ::= (Name | '(' exp ')') {'.' Name | '[' exp ']' | ':' Name args | args}
func (p *parser) suffixed() Expr {
	var x Expr
	switch line := p.line; {
	case p.token == tokName:
		x = p.name()
	case p.accept(tokOpenParen):
		x = &Paren{p.expr()}
		p.closing(tokCloseParen, tokOpenParen, line)
	default:
		p.fail("unexpected symbol")
	}
	for {
		switch {
		case p.accept(tokDot):
			x = &Index{x, &String{p.word()}, p.lastLine}
		case p.accept(tokOpenBracket):
			key := p.expr()
			p.expect(tokCloseBracket)
			x = &Index{x, key, p.lastLine}
		case p.accept(tokColon):
			x = p.call(x, &String{p.word()})
		case p.token == tokOpenParen || p.token == tokString || p.token == tokOpenBrace:
			x = p.call(x, nil)
		default:
			return x
		}
		p.link()
	}
}

// args ::= '(' [explist] ')' | table | String
func (p *parser) call(fn Expr, method *String) Expr {
	call := &Call{Fn: fn, Method: method, Line: p.line}
	switch p.token {
	case tokString, tokOpenBrace:
		call.Args = []Expr{p.simple()}
	case tokOpenParen:
		if p.line != p.lastLine {
			p.fail("ambiguous syntax (function call x new statement)")
		}
		if p.next(); p.token != tokCloseParen {
			call.Args = p.exprs()
		}
		p.closing(tokCloseParen, tokOpenParen, call.Line)
	default:
		p.fail("function arguments expected")
	}
	return call
}

// table ::= '{' [field {(',' | ';') field} [',' | ';']] '}'
func (p *parser) table() Expr {
	t, line := &Table{}, p.line
	p.expect(tokOpenBrace)
	for sibling := p.siblings(); p.token != tokCloseBrace; {
		sibling(func() { t.Fields = append(t.Fields, p.field()) })
		if !p.accept(tokComma) && !p.accept(tokSemicolon) {
			break
		}
	}
	p.closing(tokCloseBrace, tokOpenBrace, line)
	return t
}

// field ::= '[' exp ']' '=' exp | Name '=' exp | exp
func (p *parser) field() Field {
	var key Expr
	if p.accept(tokOpenBracket) {
		key = p.expr()
		p.expect(tokCloseBracket)
		p.expect(tokAssign)
	} else if ahead := p.scanner; p.token == tokName {
		if ahead.next(); ahead.token == tokAssign {
			key = &String{p.word()}
			p.next()
		}
	}
	value := p.expr()
	return Field{Key: key, Value: value, Line: p.lastLine}
}
