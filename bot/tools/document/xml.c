#include "bot/tools/document/xml.h"

#include <libxml/xmlreader.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlTextReader, xmlFreeTextReader)

static int read_part(void *part, char *buffer, int size)
{
    size_t count = (size_t)MIN(gsf_input_remaining(part), size);
    return count == 0 || gsf_input_read(part, count, (guint8 *)buffer) ? (int)count : -1;
}

static const XmlVisitor *find_visitor(xmlTextReader *reader, const XmlVisitor *visitors)
{
    if (xmlTextReaderNodeType(reader) != XML_READER_TYPE_ELEMENT)
        return NULL;
    for (; visitors->element; visitors++)
        if (xml_is(xmlTextReaderCurrentNode(reader), visitors->element))
            return visitors;
    return NULL;
}

bool xml_walk(GsfInput *part, const XmlVisitor *visitors, void *data)
{
    const int options = XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING | XML_PARSE_COMPACT;
    g_autoptr(xmlTextReader) reader = part ? xmlReaderForIO(read_part, NULL, part, NULL, NULL, options) : NULL;
    int status = reader ? xmlTextReaderRead(reader) : -1;
    while (status == 1) {
        const XmlVisitor *visitor = find_visitor(reader, visitors);
        bool is_whole = visitor && !visitor->only_attributes;
        xmlNode *element = is_whole ? xmlTextReaderExpand(reader) : xmlTextReaderCurrentNode(reader);
        if (!element || (visitor && !visitor->visit(data, element)))
            return element != NULL;
        status = is_whole ? xmlTextReaderNext(reader) : xmlTextReaderRead(reader);
    }
    return status == 0;
}

bool xml_is(const xmlNode *node, const char *name)
{
    return node->type == XML_ELEMENT_NODE && g_str_equal(node->name, name);
}

xmlNode *xml_child(const xmlNode *parent, const char *name)
{
    for (xmlNode *child = parent->children; child; child = child->next)
        if (xml_is(child, name))
            return child;
    return NULL;
}

const char *xml_attribute(const xmlNode *element, const char *name)
{
    for (const xmlAttr *attribute = element->properties; attribute; attribute = attribute->next)
        if (g_str_equal(attribute->name, name) && attribute->children)
            return (const char *)attribute->children->content;
    return NULL;
}

long xml_number(const xmlNode *element, const char *attribute, long otherwise)
{
    gint64 number = otherwise;
    g_ascii_string_to_signed(xml_attribute(element, attribute) ?: "", 10, 0, G_MAXINT32, &number, NULL);
    return number;
}

void xml_append_text(GString *text, const xmlNode *element)
{
    xmlChar *content = xmlNodeGetContent(element);
    g_string_append(text, content ? (const char *)content : "");
    xmlFree(content);
}
