import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { CircleAlert } from "lucide-react";
import { memo } from "react";
import { useTranslation } from "react-i18next";
import { looks } from "~/ui/Status";
import { type GraphNode, iconOf } from "./types";

export type Box = Node<{ node: GraphNode }>;

export const BoxNode = memo(({ data: { node }, isConnectable }: NodeProps<Box>) => {
  const { t } = useTranslation();
  const look = node.problem ? { tone: "bad", icon: CircleAlert } : node.state && looks[node.state];
  const TypeIcon = iconOf(node.type);
  const title = node.title ?? node.id;
  return (
    <div className="box row" data-tone={look?.tone ?? node.tone} title={node.problem ?? title}>
      <Handle type="target" position={Position.Left} isConnectable={isConnectable} />
      <TypeIcon className="muted" />
      <div className="grow">
        <p className="clip box-title">{title}</p>
        <p className="clip box-detail">
          {node.problem ?? node.detail ?? (node.state ? `${node.type} · ${t(`state.${node.state}`)}` : node.type)}
        </p>
      </div>
      {look && <look.icon className="toned" />}
      <Handle type="source" position={Position.Right} isConnectable={isConnectable} />
    </div>
  );
});
