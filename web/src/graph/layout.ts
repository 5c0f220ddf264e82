import dagre from "@dagrejs/dagre";
import type { GraphNode, Point } from "./types";

export const nodeSize = { width: 176, height: 48 };
const gap = { x: 48, y: 20 };

/** dagre's time grows faster than the graph, so past this many nodes and edges it is not used. */
const dagreLimit = 300;
const tallestColumn = 40;

export type Shape = Pick<GraphNode, "id" | "needs">[];

/** Places every node, from left to right. Needs that are unknown or circular do no harm. */
export function layOut(nodes: Shape): Map<string, Point> {
  const size = nodes.reduce((sum, node) => sum + 1 + node.needs.length, 0);
  return size <= dagreLimit ? withDagre(nodes) : inColumns(nodes);
}

function withDagre(nodes: Shape) {
  // By index, since dagre takes ids for the keys of objects.
  const keys = new Map(nodes.map(({ id }, i) => [id, `n${i}`]));
  const graph = new dagre.graphlib.Graph().setGraph({
    rankdir: "LR",
    ranksep: gap.x,
    nodesep: gap.y,
    edgesep: 3 * gap.y,
  });
  for (const key of keys.values()) graph.setNode(key, { ...nodeSize });
  nodes.forEach(({ needs }, i) => {
    for (const from of needs.flatMap((need) => keys.get(need) ?? [])) graph.setEdge(from, `n${i}`, {});
  });
  dagre.layout(graph);
  return new Map(
    [...keys].map(([id, key]) => {
      const { x, y } = graph.node(key);
      return [id, { x: Math.round(x - nodeSize.width / 2), y: Math.round(y - nodeSize.height / 2) }];
    }),
  );
}

/** Takes the graph apart in layers, in linear time. Each follows the order of the one before. */
function inColumns(nodes: Shape) {
  const followers = new Map<string, string[]>(nodes.map(({ id }) => [id, []]));
  const unmet = new Map<string, number>();
  for (const { id, needs } of nodes) unmet.set(id, needs.filter((need) => followers.get(need)?.push(id)).length);

  const places = new Map<string, Point>();
  let column = 0;
  function place(layer: string[]) {
    layer.forEach((id, i) => {
      places.set(id, {
        x: (column + Math.floor(i / tallestColumn)) * (nodeSize.width + gap.x),
        y: (i % tallestColumn) * (nodeSize.height + gap.y),
      });
    });
    column += Math.ceil(layer.length / tallestColumn);
  }
  const isFreed = (id: string) => unmet.set(id, (unmet.get(id) ?? 0) - 1).get(id) === 0;
  for (let layer = [...unmet.keys()].filter((id) => unmet.get(id) === 0); layer.length > 0; ) {
    place(layer);
    layer = layer.flatMap((id) => followers.get(id)?.filter(isFreed) ?? []);
  }
  place([...unmet.keys()].filter((id) => !places.has(id)));
  return places;
}
