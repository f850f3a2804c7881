/* Goes through a part of a package with libxml2, holding one element in memory at a time. Names have no prefix. */
#pragma once
#include <gsf/gsf.h>
#include <libxml/tree.h>
#include <stdbool.h>

typedef struct {
    const char *element;
    bool (*visit)(void *data, xmlNode *element); /* false ends the walk, which is no failure */
    bool only_attributes;                        /* what lies inside is visited in its turn */
} XmlVisitor;

/* The list ends with {0}. Fails if the XML is malformed, or `part` is NULL. */
bool xml_walk(GsfInput *part, const XmlVisitor *visitors, void *data);

bool xml_is(const xmlNode *node, const char *name);

/* Each is NULL if there is none. The texts are borrowed. */
xmlNode *xml_child(const xmlNode *parent, const char *name);
const char *xml_attribute(const xmlNode *element, const char *name);

long xml_number(const xmlNode *element, const char *attribute, long otherwise);

/* Appends all the text inside. */
void xml_append_text(GString *text, const xmlNode *element);
