//! Builds the syntax tree from what the grammar matched, and holds it to the limits on depth.
//!
//! The builder keeps the first fault that it finds and goes on with a stand-in, so its functions
//! need not fail; the tree is then thrown away.

mod assertion;
mod declaration;
mod expression;
mod item;
mod statement;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use pest::iterators::Pairs;

use crate::ast::{Expr, File, Ident, Timescale, Unsupported};
use crate::keywords::construct_name;
use crate::lexer::Tokens;
use crate::nesting::too_deep;
use crate::preprocess::Settings;
use crate::syntax::Rule;
use crate::{Diagnostic, SourceMap, Span, limits};

type Pair<'a> = pest::iterators::Pair<'a, Rule>;

pub(crate) struct Builder<'a> {
    tokens: &'a Tokens,
    map: &'a SourceMap,
    /// The directives in force from each offset on.
    settings: &'a [(usize, Settings)],
    /// From `timeunit` outside any module.
    file_timescale: Cell<Option<Timescale>>,
    nesting: Cell<usize>,
    operators: Cell<usize>,
    references: RefCell<BTreeSet<&'a str>>,
    unsupported_names: RefCell<Vec<(String, Unsupported)>>,
    fault: RefCell<Option<Diagnostic>>,
}

impl<'a> Builder<'a> {
    pub fn new(tokens: &'a Tokens, map: &'a SourceMap, settings: &'a [(usize, Settings)]) -> Self {
        Self {
            tokens,
            map,
            settings,
            file_timescale: Cell::default(),
            nesting: Cell::default(),
            operators: Cell::default(),
            references: RefCell::default(),
            unsupported_names: RefCell::default(),
            fault: RefCell::default(),
        }
    }

    pub fn file(self, pairs: Pairs<Rule>, path: String, library: bool) -> Result<File, Box<Diagnostic>> {
        let items = self.file_items(pairs);
        let references = self.references.take().into_iter().map(String::from).collect();
        let unsupported_names = self.unsupported_names.take();
        self.finish(File { path, items, library, references, unsupported_names })
    }

    pub fn lone_expression(self, pairs: Pairs<Rule>) -> Result<Expr, Box<Diagnostic>> {
        let expr = self.expr(Children(pairs).one());
        self.finish(expr)
    }

    fn finish<T>(self, tree: T) -> Result<T, Box<Diagnostic>> {
        self.fault.into_inner().map_or(Ok(tree), |fault| Err(fault.into()))
    }

    fn fail(&self, fault: Diagnostic) {
        self.fault.borrow_mut().get_or_insert(fault);
    }

    fn span(&self, pair: &Pair) -> Span {
        let spelt = pair.as_span();
        self.tokens.span(spelt.start()..spelt.end())
    }

    fn text(&self, pair: &Pair) -> &'a str {
        self.map.text(self.span(pair))
    }

    fn ident(&self, pair: Pair) -> Ident {
        let span = self.span(&pair);
        let text = self.map.text(span);
        Ident { name: text.strip_prefix('\\').unwrap_or(text).into(), span }
    }

    /// Notes a name that a library folder may have to supply.
    fn refer(&self, span: Span) {
        let name = self.map.text(span);
        if !matches!(name, "$unit" | "std" | "*") {
            self.references.borrow_mut().insert(name.trim_start_matches('\\'));
        }
    }

    fn unsupported(&self, pair: &Pair, what: &str) -> Unsupported {
        Unsupported { what: what.into(), span: self.span(pair) }
    }

    /// Names a construct by its first tokens, and points at the first.
    fn unsupported_keyword(&self, pair: &Pair) -> Unsupported {
        let start = pair.as_span().start();
        Unsupported { what: construct_name(pair.as_str()), span: self.tokens.span(start..start + 1) }
    }

    /// Also notes the name that the item declares, so that a use of it can be refused by name.
    fn unsupported_item(&self, pair: &Pair) -> Unsupported {
        let (unsupported, tokens) = (self.unsupported_keyword(pair), pair.as_str());
        let position = match keyword(pair) {
            "class" | "virtual" | "interface" | "covergroup" | "program" | "primitive" | "checker"
            | "let" => tokens.find("ID "),
            "import" => tokens.find("ID ( ").or_else(|| tokens.find("ID ; ")),
            _ => tokens.find("clocking ID ").map(|at| at + "clocking ".len()),
        };
        if let Some(at) = position.map(|position| pair.as_span().start() + position) {
            let name = self.map.text(self.tokens.span(at..at + 1));
            self.unsupported_names.borrow_mut().push((name.into(), unsupported.clone()));
        }
        unsupported
    }

    /// Builds something one level down that has this many operators, unless that passes a limit.
    fn nested<T>(&self, span: Span, operators: usize, build: impl FnOnce() -> T) -> Option<T> {
        let (outer_nesting, outer_operators) = (self.nesting.get(), self.operators.get());
        if outer_nesting >= limits::NESTING {
            self.fail(too_deep(span));
            return None;
        }
        if outer_operators + operators > limits::EXPRESSION_DEPTH {
            let message =
                format!("this expression is past the limit of {} operators", limits::EXPRESSION_DEPTH);
            self.fail(Diagnostic::error(span, message).help("split it into several assignments"));
            return None;
        }
        self.nesting.set(outer_nesting + 1);
        self.operators.set(outer_operators + operators);
        let built = build();
        self.nesting.set(outer_nesting);
        self.operators.set(outer_operators);
        Some(built)
    }

    /// The name after a `begin :`, or before the colon of a label.
    fn label(&self, pair: Option<Pair>) -> Option<Ident> {
        pair.map(|pair| self.ident(children(pair).one()))
    }

    /// The name of a block, from a label before it or after its `begin`.
    fn block_name(&self, label: Option<Ident>, parts: &mut Children) -> Option<Ident> {
        let name = self.label(parts.take_if(Rule::end_label));
        if let (Some(label), Some(name)) = (&label, &name) {
            self.fail(
                Diagnostic::error(name.span, "this block has two names").label(label.span, "the other"),
            );
        }
        name.or(label)
    }

    fn check_end_label(&self, name: Option<&Ident>, parts: &mut Children) {
        let Some(end) = self.label(parts.take_if(Rule::end_label)) else { return };
        match name {
            Some(name) if name.name == end.name => {}
            Some(name) => self.fail(
                Diagnostic::error(end.span, format!("this ends `{}`, not `{}`", name.name, end.name))
                    .label(name.span, "named here"),
            ),
            None => self.fail(Diagnostic::error(end.span, "this label ends a block that has no name")),
        }
    }
}

/// What a rule matched, read from left to right.
struct Children<'a>(Pairs<'a, Rule>);

fn children(pair: Pair) -> Children {
    Children(pair.into_inner())
}

/// The first token of a match, which tells the alternatives of a rule apart.
fn keyword<'a>(pair: &Pair<'a>) -> &'a str {
    let tokens = pair.as_str();
    &tokens[..tokens.bytes().position(|byte| byte == b' ').unwrap_or_default()]
}

impl<'a> Children<'a> {
    fn one(&mut self) -> Pair<'a> {
        self.0.next().expect("the grammar requires this part")
    }

    fn take_if(&mut self, rule: Rule) -> Option<Pair<'a>> {
        self.0.peek().filter(|next| next.as_rule() == rule).and_then(|_| self.0.next())
    }

    fn take_all(&mut self, rule: Rule) -> impl Iterator<Item = Pair<'a>> {
        std::iter::from_fn(move || self.take_if(rule))
    }
}

impl<'a> Iterator for Children<'a> {
    type Item = Pair<'a>;

    fn next(&mut self) -> Option<Pair<'a>> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Children<'_> {}
