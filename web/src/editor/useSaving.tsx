import { useTranslation } from "react-i18next";
import { ApiError, answer, api, hasCode } from "~/api/client";
import { queryClient, useChange } from "~/api/queries";
import type { Ref } from "~/api/types";
import { Failure } from "~/ui/Feedback";
import { useDialog } from "~/ui/FormDialog";
import { toast } from "~/ui/Toasts";
import { ConflictDialog } from "./ConflictDialog";
import { type Draft, isDirty } from "./Draft";
import { TestDialog } from "./TestDialog";

const route = "/api/projects/{project}/workflows/{workflow}";

export function useSaving(path: Ref, draft: Draft, onSaved?: () => void) {
  const { t } = useTranslation();
  const { dialog, open, close } = useDialog();

  /** Gives the draft's version, or nothing if someone else's is in the way. */
  async function store(release: boolean, message?: string): Promise<number | undefined> {
    await draft.sync();
    const { base, source, pending, error } = draft.state;
    if (pending.length > 0) throw error;
    if (!isDirty(draft.state)) return base.version;
    try {
      const { latest } = await answer(
        api.PUT(route, { params: { path }, body: { base: base.version, source, release, message } }),
      );
      draft.saved({ version: latest, source });
      return latest;
    } catch (refusal) {
      const theirs =
        hasCode(refusal, "conflict") && (await api.GET(route, { params: { path } }).catch(() => undefined))?.data;
      if (!theirs || theirs.source === undefined || theirs.latest === base.version) throw refusal;
      // A change to the project's files adds a version with the same text.
      draft.follow({ version: theirs.latest, source: theirs.source });
      if (draft.state.base.version === theirs.latest) return store(release, message);
      open(<ConflictDialog draft={draft} theirs={theirs} onClose={close} />);
    }
  }

  const save = useChange(async (release: boolean) => {
    const version = await store(release);
    if (!version) return;
    toast(release ? t("editor.released", { version }) : t("editor.saved", { version }));
    queryClient.removeQueries({ queryKey: [route], type: "inactive" });
    onSaved?.();
  });
  const test = useChange(async (task: string) => {
    const version = await store(false, t("editor.testMessage", { task }));
    const finish = () => {
      close();
      onSaved?.();
    };
    if (version) open(<TestDialog path={path} version={version} task={task} onClose={finish} />);
  });

  const error = (save.submittedAt > test.submittedAt ? save : test).error;
  // A refusal for problems is shown only for as long as the editor lists some.
  const forProblems = error instanceof ApiError && error.problems.length > 0;
  const shown = forProblems ? draft.state.problems.length > 0 && new Error(t("editor.mendFirst")) : error;
  return {
    save: save.mutate,
    test: test.mutate,
    busy: save.isPending || test.isPending,
    notice: shown && <Failure error={shown} />,
    dialog,
  };
}
