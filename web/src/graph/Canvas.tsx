import "@xyflow/react/dist/base.css";
import "./graph.css";
import { useElementSize, useMergedRef } from "@mantine/hooks";
import { Background, type Edge, MarkerType, Panel, ReactFlow, ReactFlowProvider, useReactFlow } from "@xyflow/react";
import { Maximize, Minus, Plus } from "lucide-react";
import { type DragEvent, useEffect, useEffectEvent, useLayoutEffect, useMemo, useRef, useState } from "react";
import { useTranslation } from "react-i18next";
import { IconButton } from "~/ui/controls";
import { type Box, BoxNode } from "./BoxNode";
import { toBoxes, toEdges } from "./elements";
import { layOut, nodeSize, type Shape } from "./layout";
import type { GraphNode, Point } from "./types";

export interface Editing {
  onMove: (places: [id: string, to: Point][]) => void;
  onConnect: (from: string, to: string) => void;
  onDelete: (ids: string[], edges: { source: string; target: string }[]) => void;
  onDrop: (event: DragEvent, at: Point) => void;
  onSelectMany: (ids: string[]) => void;
}

interface Props {
  nodes: GraphNode[];
  selected?: string;
  onSelect?: (id?: string) => void;
  editing?: Editing;
}

const nodeTypes = { box: BoxNode };
const edgeOptions = { markerEnd: { type: MarkerType.ArrowClosed, width: 14, height: 14 } };
const fit = { maxZoom: 1, padding: "20px" } as const;
/** A larger graph opens at its beginning, and cannot be zoomed out to where all of it would be rendered. */
const fitLimit = 150;
/** In such a graph, a task shows no more edges than the eye could tell apart. */
const edgesPerSide = 60;

export default function Canvas(props: Props) {
  return (
    <ReactFlowProvider>
      <Flow {...props} />
    </ReactFlowProvider>
  );
}

function Flow({ nodes, selected, onSelect, editing }: Props) {
  const { t } = useTranslation();
  const flow = useReactFlow<Box>();
  const frame = useRef<HTMLDivElement>(null);
  const { ref: measure, width, height } = useElementSize<HTMLDivElement>();
  const ref = useMergedRef(frame, measure);
  const shapeKey = useMemo(() => JSON.stringify(nodes.map(({ id, needs }) => ({ id, needs }))), [nodes]);
  const [places, shapeEdges] = useMemo(() => {
    const shape: Shape = JSON.parse(shapeKey);
    return [layOut(shape), toEdges(shape, shape.length > fitLimit ? edgesPerSide : fitLimit)] as const;
  }, [shapeKey]);

  const [boxes, setBoxes] = useState(() => toBoxes(nodes, places, []));
  const [edges, setEdges] = useState<Edge[]>(shapeEdges);
  const [fitsAtFirst] = useState(nodes.length > 0 && nodes.length <= fitLimit);
  // It goes on fitting its frame until the user moves something.
  const touched = useRef(false);
  useEffect(() => {
    if (fitsAtFirst && width * height > 0 && !touched.current) flow.fitView(fit);
  }, [flow, fitsAtFirst, width, height]);
  useLayoutEffect(() => setBoxes((before) => toBoxes(nodes, places, before)), [nodes, places]);
  useLayoutEffect(() => setEdges(shapeEdges), [shapeEdges]);

  const reveal = useEffectEvent((id: string) => {
    const at = nodes.find((node) => node.id === id)?.position ?? places.get(id);
    const view = frame.current?.getBoundingClientRect();
    if (!at || !view) return;
    const centre = { x: at.x + nodeSize.width / 2, y: at.y + nodeSize.height / 2 };
    const { x, y } = flow.flowToScreenPosition(centre);
    if (x < view.left || x > view.right || y < view.top || y > view.bottom)
      flow.setCenter(centre.x, centre.y, { zoom: flow.getZoom() });
  });
  const [ready, setReady] = useState(false);
  useEffect(() => {
    setBoxes((before) =>
      before.some((box) => box.selected && box.id === selected)
        ? before
        : before.map((box) => (box.selected || box.id === selected ? { ...box, selected: box.id === selected } : box)),
    );
    if (ready && selected) reveal(selected);
  }, [selected, ready]);

  return (
    <ReactFlow<Box>
      ref={ref}
      className="graph"
      nodes={boxes}
      edges={edges}
      nodeTypes={nodeTypes}
      defaultEdgeOptions={edgeOptions}
      defaultMarkerColor="var(--faint)"
      fitView={fitsAtFirst}
      fitViewOptions={fit}
      defaultViewport={{ x: 32, y: 32, zoom: 1 }}
      minZoom={nodes.length <= fitLimit ? 0.15 : 0.4}
      onlyRenderVisibleElements={nodes.length > fitLimit}
      nodesDraggable={Boolean(editing)}
      nodesConnectable={Boolean(editing)}
      edgesFocusable={Boolean(editing)}
      selectNodesOnDrag={false}
      deleteKeyCode={editing ? ["Delete", "Backspace"] : null}
      onMoveStart={(byUser) => {
        touched.current ||= Boolean(byUser);
      }}
      onNodeDragStart={() => {
        touched.current = true;
      }}
      onInit={() => setReady(true)}
      onNodesChange={(changes) => {
        setBoxes((before) => changes.applyTo(before));
        const moved = [...changes].flatMap((change) =>
          change.type === "position" && change.position && !change.dragging
            ? [[change.id, change.position] as [string, Point]]
            : [],
        );
        if (moved.length > 0) editing?.onMove(moved);
      }}
      onEdgesChange={(changes) => setEdges((before) => changes.applyTo(before))}
      onSelectionChange={(selection) => editing?.onSelectMany(selection.nodes.map(({ id }) => id))}
      onNodeClick={(_, { id }) => onSelect?.(id)}
      onKeyDown={({ key, target }) =>
        key === "Enter" &&
        target instanceof HTMLElement &&
        target.matches(".react-flow__node") &&
        onSelect?.(target.dataset.id)
      }
      onPaneClick={() => onSelect?.(undefined)}
      onConnect={({ source, target }) => editing?.onConnect(source, target)}
      isValidConnection={({ source, target }) => source !== target}
      onDelete={(gone) =>
        editing?.onDelete(
          gone.nodes.map(({ id }) => id),
          gone.edges,
        )
      }
      onDragOver={(event) => editing && event.preventDefault()}
      onDrop={(event) => {
        const { x, y } = flow.screenToFlowPosition({ x: event.clientX, y: event.clientY });
        event.preventDefault();
        touched.current = true;
        editing?.onDrop(event, { x: x - nodeSize.width / 2, y: y - nodeSize.height / 2 });
      }}
    >
      <Background gap={20} color="var(--line-strong)" />
      <Panel position="bottom-left" className="card zoom">
        <IconButton icon={Plus} label={t("graph.zoomIn")} onClick={() => flow.zoomIn()} />
        <IconButton icon={Minus} label={t("graph.zoomOut")} onClick={() => flow.zoomOut()} />
        <IconButton icon={Maximize} label={t("graph.fit")} onClick={() => flow.fitView(fit)} />
      </Panel>
    </ReactFlow>
  );
}
