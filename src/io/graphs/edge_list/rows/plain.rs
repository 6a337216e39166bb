//! The fast path through a row whose ids are plain numbers, and that has no quotes, padding or comment. It takes a row
//! only if the careful path would give the same edge.

use super::{Edge, parse_direction};
use crate::io::Separator;
use crate::io::graphs::edge_list::EdgeLayout;
use crate::io::text::Cursor;

/// What a column must hold.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Source,
    Target,
    Weight,
    Direction,
    /// Something that is not read.
    Filled,
    /// Something that is not read, or nothing.
    Optional,
    Empty,
}

pub(super) struct PlainRow {
    separator: Separator,
    roles: Vec<Role>,
}

impl PlainRow {
    /// It is `None` if the first row lacks a column that is read, or one column is read twice.
    pub(super) fn new(layout: &EdgeLayout) -> Option<Self> {
        let may_end_empty = layout.header.is_some();
        let unread = |column: usize| match column + 1 {
            width if width > *layout.widths.end() => Role::Empty,
            _ if layout.separator == Separator::Blanks => Role::Filled,
            width if width == *layout.widths.start() && !may_end_empty => Role::Filled,
            _ => Role::Optional,
        };
        let mut roles: Vec<Role> = (0..layout.usual_width.max(*layout.widths.start())).map(unread).collect();
        let read = [
            (Some(layout.source), Role::Source),
            (Some(layout.target), Role::Target),
            (layout.weight, Role::Weight),
            (layout.direction, Role::Direction),
        ];
        for (column, role) in read {
            let Some(column) = column else { continue };
            let unread = roles.get_mut(column).filter(|role| matches!(role, Role::Filled | Role::Optional))?;
            *unread = role;
        }
        Some(Self { separator: layout.separator, roles })
    }

    #[inline(always)]
    pub(super) fn parse(&self, cursor: &mut Cursor<'_>) -> Option<Edge> {
        let mut edge = Edge::default();
        let mut roles = &self.roles[..];
        // Nearly every file begins its rows so, and this spares them a jump for each of the two fields.
        if let [Role::Source, Role::Target, rest @ ..] = roles {
            edge.source = cursor.id()?;
            cursor.separator(self.separator)?;
            edge.target = cursor.id()?;
            roles = rest;
        } else {
            self.parse_field(*roles.split_off_first()?, cursor, &mut edge)?;
        }
        for &role in roles {
            cursor.separator(self.separator)?;
            self.parse_field(role, cursor, &mut edge)?;
        }
        cursor.line_end().map(|()| edge)
    }

    #[inline(always)]
    fn parse_field(&self, role: Role, cursor: &mut Cursor<'_>, edge: &mut Edge) -> Option<()> {
        match role {
            Role::Source => edge.source = cursor.id()?,
            Role::Target => edge.target = cursor.id()?,
            Role::Weight => edge.weight = Some(cursor.weight()?),
            Role::Direction => edge.directed = Some(parse_direction(cursor.field(self.separator)?)?),
            Role::Empty => {}
            Role::Filled | Role::Optional => match cursor.field(self.separator)? {
                [] if role == Role::Filled => return None,
                b"{}" => {}
                [b'"' | b'(' | b'{' | b'#' | b'%' | b'/' | b' ' | b'\t', ..] => return None,
                _ => {}
            },
        }
        Some(())
    }
}
