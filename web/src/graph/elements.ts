import { type Edge, Position } from "@xyflow/react";
import type { Box } from "./BoxNode";
import { nodeSize } from "./layout";
import type { GraphNode, Point } from "./types";

// With sizes given, a box that is out of view need not be rendered to be measured.
const handle = { y: nodeSize.height / 2 - 5, width: 10, height: 10 };
const fixed = {
  type: "box",
  ...nodeSize,
  measured: nodeSize,
  handles: [
    { ...handle, type: "target" as const, position: Position.Left, x: -5 },
    { ...handle, type: "source" as const, position: Position.Right, x: nodeSize.width - 5 },
  ],
};

/** A box whose node is unchanged stays the same object, and so is not rendered again. */
export function toBoxes(nodes: GraphNode[], places: Map<string, Point>, before: Box[]): Box[] {
  const known = new Map(before.map((box) => [box.id, box]));
  return nodes.map((node) => {
    const old = known.get(node.id);
    const position = (old?.dragging ? old.position : (node.position ?? places.get(node.id))) as Point;
    const same =
      old?.position.x === position.x &&
      old.position.y === position.y &&
      JSON.stringify(old.data.node) === JSON.stringify(node);
    return same ? old : { ...old, ...fixed, id: node.id, position, data: { node }, ariaLabel: node.title ?? node.id };
  });
}

export function toEdges(nodes: Pick<GraphNode, "id" | "needs">[], edgesPerSide: number): Edge[] {
  const leaving = new Map(nodes.map(({ id }) => [id, 0]));
  const hasRoom = (source: string) => {
    const count = leaving.get(source) ?? edgesPerSide;
    return count < edgesPerSide && leaving.set(source, count + 1);
  };
  return nodes.flatMap(({ id: target, needs }) =>
    [...new Set(needs)]
      .slice(0, edgesPerSide)
      .filter(hasRoom)
      .map((source) => ({ id: `${source}\n${target}`, source, target, ariaLabel: `${source} → ${target}` })),
  );
}
