import { Link, useSearch } from "@tanstack/react-router";
import { useTranslation } from "react-i18next";
import { useList } from "~/api/queries";
import { Loaded } from "~/ui/Feedback";
import { Badge } from "~/ui/Status";
import { Aside, Table } from "~/ui/Table";
import { Time } from "~/ui/time";
import { useWorkflow } from "~/workflows/useWorkflow";
import { Comparison } from "./Comparison";

export function VersionsTab() {
  const { t } = useTranslation();
  const { path, workflow } = useWorkflow();
  const { version = workflow.latest, from = Math.max(version - 1, 1) } = useSearch({
    from: "/shell/projects/$project/workflows/$workflow/versions",
  });
  const versions = useList("/api/projects/{project}/workflows/{workflow}/versions", { path });
  return (
    <div className="split">
      <div className="column" style={{ width: "max(410px, 32%)" }}>
        <Loaded query={versions}>
          {(rows) => (
            <Table
              label={t("workflow.versions")}
              rows={rows}
              more={versions.more}
              current={({ number }) => number === version}
              columns={[
                {
                  title: t("versions.one"),
                  width: 104,
                  cell: ({ number }) => (
                    <span className="row">
                      <Link to="." search={{ version: number }} className="link">
                        v{number}
                      </Link>
                      {number === workflow.released && <Badge tone="good">{t("change.released")}</Badge>}
                    </span>
                  ),
                },
                {
                  title: t("common.changedBy"),
                  cell: ({ author, message }) => (
                    <>
                      {author}&ensp;<Aside>{message}</Aside>
                    </>
                  ),
                },
                { title: t("common.changed"), width: 148, cell: ({ created }) => <Time value={created} /> },
              ]}
            />
          )}
        </Loaded>
      </div>
      <Comparison
        key={`${from} ${version}`}
        from={from}
        to={version}
        choices={versions.data?.map(({ number }) => number) ?? []}
      />
    </div>
  );
}
