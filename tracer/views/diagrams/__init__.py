"""Figures as text: SVG, DOT and Mermaid. `tracer.ui.drawing` turns DOT into pictures.

The sequence diagram is placed here: `sequence` says what happens, `sequence_layout` where it goes.
`tree`, `classes` and `graph` each give a `Chart` of cards and links, which Graphviz or Mermaid places.
"""
