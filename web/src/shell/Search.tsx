import { Modal, TextInput } from "@mantine/core";
import { useDebouncedValue, useHotkeys } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import { Link, linkOptions, useNavigate } from "@tanstack/react-router";
import { Box, Folder, Play, SearchIcon, Workflow } from "lucide-react";
import { type KeyboardEvent, useState } from "react";
import { useTranslation } from "react-i18next";
import { useGet } from "~/api/queries";
import type { Schemas } from "~/api/types";
import { Failure } from "~/ui/Feedback";

export function Search() {
  const { t } = useTranslation();
  const [open, setOpen] = useState(false);
  useHotkeys([["mod+K", () => setOpen(true)]], [], true);
  return (
    <>
      <button type="button" className="nav-item search-button row" onClick={() => setOpen(true)}>
        <SearchIcon />
        {t("search.title")}
        <kbd className="push">Ctrl K</kbd>
      </button>
      <Modal opened={open} onClose={() => setOpen(false)} title={t("search.title")} withCloseButton={false} size={560}>
        <Finder onClose={() => setOpen(false)} />
      </Modal>
    </>
  );
}

function describe({ project, workflow, task }: Schemas["Match"]) {
  if (!workflow)
    return {
      icon: Folder,
      name: project,
      place: "",
      link: linkOptions({ to: "/projects/$project", params: { project } }),
    };
  const link = linkOptions({
    to: "/projects/$project/workflows/$workflow",
    params: { project, workflow },
    search: { task },
  });
  return task
    ? { icon: Box, name: task, place: `${project} / ${workflow}`, link }
    : { icon: Workflow, name: workflow, place: project, link };
}

function Finder({ onClose }: { onClose: () => void }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const [typed, setTyped] = useState("");
  const [active, setActive] = useState(0);
  const [text] = useDebouncedValue(typed.trim(), 100);
  const found = useGet("/api/search", { query: { text } }, { enabled: text !== "", placeholderData: keepPreviousData });
  const run = Number(/^#?(\d+)$/.exec(text)?.[1]);
  const results = [
    ...(run
      ? [
          {
            icon: Play,
            name: t("run.title", { id: run }),
            place: "",
            link: linkOptions({ to: "/runs/$run", params: { run } }),
          },
        ]
      : []),
    ...((text && found.data) || []).map(describe),
  ];

  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const chosen = results[active];
    if (step && chosen) {
      event.preventDefault();
      setActive((active + step + results.length) % results.length);
    } else if (event.key === "Enter" && chosen) {
      event.preventDefault();
      navigate(chosen.link);
      onClose();
    }
  }

  const prompt = t("search.prompt");
  return (
    <div className="column">
      <TextInput
        data-autofocus
        size="sm"
        leftSection={<SearchIcon />}
        aria-label={prompt}
        placeholder={prompt}
        maxLength={200}
        value={typed}
        onKeyDown={onKeyDown}
        onChange={(event) => {
          setTyped(event.target.value);
          setActive(0);
        }}
      />
      {found.error && <Failure error={found.error} />}
      {text && found.isSuccess && results.length === 0 && <p className="muted">{t("search.none")}</p>}
      <div>
        {results.map(({ icon: Icon, name, place, link }, i) => (
          <Link
            key={`${place}/${name}`}
            {...link}
            className="nav-item row"
            data-chosen={i === active}
            onClick={onClose}
          >
            <Icon />
            <span className="clip">{name}</span>
            <span className="push clip muted">{place}</span>
          </Link>
        ))}
      </div>
    </div>
  );
}
