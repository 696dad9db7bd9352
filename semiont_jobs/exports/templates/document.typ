#set document(title: sys.inputs.title, date: none)
#set page(paper: "a4", margin: 2.5cm)
#set text(size: 11pt, hyphenate: false)
#set table(stroke: 0.5pt + gray)
#show heading: set block(above: 1.4em, below: 0.9em)

#let render(node) = {
  let kind = node.type
  if kind == "table" {
    let rows = node.children.map(part => part.children).flatten()
    let cells = rows.map(row => row.children).flatten()
    return table(columns: if rows == () { 1 } else { calc.max(1, rows.first().children.len()) }, ..cells.map(render))
  }
  let parts = node.children.map(render)
  let body = [#node.text#parts.join()]
  if kind == "heading" { heading(level: int(node.tag.slice(1)), body) }
  else if kind == "paragraph" { block(body) }
  else if kind == "strong" or kind == "th" { strong(body) }
  else if kind == "em" { emph(body) }
  else if kind == "bullet_list" { list(..parts) }
  else if kind == "ordered_list" { enum(..parts) }
  else if kind == "blockquote" { quote(block: true, body) }
  else if kind == "code_inline" { raw(node.text) }
  else if kind == "fence" or kind == "code_block" { raw(node.text.trim("\n"), block: true) }
  else if kind == "hardbreak" { linebreak() }
  else if kind == "hr" { line(length: 100%, stroke: 0.5pt) }
  else { body }
}

#render(json(bytes(sys.inputs.tree)))
