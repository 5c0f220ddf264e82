import { useNavigate } from "@tanstack/react-router";
import { useMemo } from "react";
import { useTranslation } from "react-i18next";
import { useGet } from "~/api/queries";
import type { Ref, Schemas } from "~/api/types";
import { Graph } from "~/graph/Graph";
import type { GraphNode } from "~/graph/types";
import { Loaded } from "~/ui/Feedback";
import { useWorkflow } from "./useWorkflow";

export function LineageTab() {
  const { path } = useWorkflow();
  const lineage = useGet("/api/projects/{project}/workflows/{workflow}/lineage", { path });
  return (
    <div className="card panel grow">
      <Loaded query={lineage}>{(data) => <Lineage path={path} lineage={data} />}</Loaded>
    </div>
  );
}

function Lineage({ path, lineage }: { path: Ref; lineage: Schemas["Lineage"] }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const nodes = useMemo(() => {
    const all = new Map<string, GraphNode>();
    const node = (id: string, rest: Omit<GraphNode, "id" | "needs">) => {
      const found = all.get(id) ?? { id, needs: [], ...rest };
      all.set(id, found);
      return found;
    };
    const workflow = (ref: Ref) =>
      node(`workflow/${ref.project}/${ref.workflow}`, { type: "workflow", title: ref.workflow, detail: ref.project });
    const table = (name: string) => node(`table/${name}`, { type: "sql", title: name, detail: t("lineage.table") });
    const self = workflow(path);
    self.tone = "busy";
    for (const link of [...(lineage.upstream ?? []), ...(lineage.downstream ?? [])]) {
      const through = link.table ? table(link.table) : workflow(link.from);
      if (link.table) through.needs.push(workflow(link.from).id);
      workflow(link.to).needs.push(through.id);
    }
    for (const { kind, target } of lineage.uses ?? []) {
      if (kind === "reads") self.needs.push(table(target).id);
      if (kind === "writes") table(target).needs.push(self.id);
      if (kind === "source")
        self.needs.push(node(`source/${target}`, { type: "test_source", title: target, detail: t("field.source") }).id);
    }
    return [...all.values()];
  }, [path, lineage, t]);

  function open(id = "") {
    const [kind, project, workflow] = id.split("/");
    if (kind === "workflow" && project && workflow)
      navigate({ to: "/projects/$project/workflows/$workflow/lineage", params: { project, workflow } });
  }
  return (
    <>
      <p className="bar row muted">{t("lineage.hint")}</p>
      <Graph nodes={nodes} onSelect={open} />
    </>
  );
}
