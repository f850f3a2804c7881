/* The tools that a repository may ask for, where each comes from, and which version suits a wish. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef enum {
    SOURCE_CONDA,    /* the host installs it from conda-forge */
    SOURCE_LAUNCHER, /* the home folder's launcher fetches it on first use */
    SOURCE_APT,      /* it is the system package of that name */
} ToolchainSource;

/* What may stand in for a version that cannot be had. */
typedef enum {
    SERIES_LATER_MINOR, /* 1.22.3: any 1.22, else a later 1 */
    SERIES_MAJOR,       /* 22.3.1: any 22.3, else any 22 */
    SERIES_MINOR,       /* 3.12.1: any 3.12 */
} ToolchainSeries;

typedef struct {
    const char *tool; /* as a recipe names it */
    const char *title;
    const char *program; /* the name under which the installer records the machine's own */
    ToolchainSource source;
    const char *packages[3]; /* conda-forge's, all at one version. Only their own programs go on PATH. */
    const char *constraint;  /* optional: on a package that they depend on */
    bool no_dependencies;    /* it depends only on a JDK, which is chosen apart */
    ToolchainSeries series;
    const char *usual; /* optional: of the versions that a range allows, the series nearest to this one is taken */
    const char *home_variable, *home; /* optional: a variable that names this folder of a fetched one */
} ToolchainKind;

/* The last row's tool is NULL. */
extern const ToolchainKind toolchain_kinds[];

/* NULL if there is none. */
const ToolchainKind *toolchain_kind_find(const char *tool);

/* Those of the versions that are releases and satisfy the range, the best first and each once. It borrows them. */
GPtrArray *toolchain_rank(const ToolchainKind *kind, const char *const *versions, const char *range);

/* The range, then ever wider ones whose versions may stand in for it. */
GStrv toolchain_fallbacks(const ToolchainKind *kind, const char *range);
