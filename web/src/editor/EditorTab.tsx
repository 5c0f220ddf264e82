import { Link, useNavigate, useParams } from "@tanstack/react-router";
import { useTranslation } from "react-i18next";
import { Page } from "~/ui/Page";
import { Badge } from "~/ui/Status";
import { useWorkflow } from "~/workflows/useWorkflow";
import { Editor } from "./Editor";
import { Imported } from "./Imported";

export function EditorTab() {
  const { path, workflow } = useWorkflow();
  if (workflow.source === undefined) return <Imported project={path.project} workflow={workflow} />;
  return <Editor path={path} version={workflow.latest} source={workflow.source} />;
}

export function NewWorkflowPage() {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const { project, workflow } = useParams({ from: "/shell/projects/$project/new/$workflow" });
  const path = { project, workflow };
  return (
    <Page
      title={workflow}
      within={
        <Link to="/projects/$project" params={path}>
          {project}
        </Link>
      }
      badges={<Badge>{t("editor.new")}</Badge>}
    >
      <Editor
        key={workflow}
        path={path}
        version={0}
        source=""
        onSaved={() =>
          navigate({ to: "/projects/$project/workflows/$workflow", params: path, search: true, replace: true })
        }
      />
    </Page>
  );
}
